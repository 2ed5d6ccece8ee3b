import { z } from 'zod';
import { channelNamed, CHANNELS } from '../channels/registry.ts';
import { WATCHED_KINDS } from '../kinds/index.ts';
import {
  cron,
  duration,
  endpointUrl,
  flag,
  glob,
  interval,
  listenAddress,
  listOf,
  mapping,
  name as nameSchema,
  namespace,
  oneOf,
  optionalKeys,
  orEmpty,
  text,
  timezone,
  unknownWord,
  webUrl,
} from '../lib/schema.ts';
import { capitalised } from '../lib/text.ts';
import { SEVERITIES } from '../model/issue.ts';
import { CONSOLE_RECEIVER, ERROR_TEXT_MODES } from '../model/settings.ts';
import { REASONS } from '../rules/registry.ts';
import { BUILT_IN_RECEIVERS, CHANNEL_SECTIONS, ReceiverSchema, sectionOf, SubscriptionsSchema } from './channels.ts';
import { CustomRulesSchema } from './custom-rules.ts';
import { MaintenanceSchema } from './maintenance.ts';
import { unknownReasons } from './reasons.ts';
import { RedisSection } from './redis.ts';
import { MatchSchema, RouteSchema, StormSchema } from './routing.ts';
import { LinksSchema, TemplatesSchema, unknownTemplate } from './templates.ts';

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'] as const;

const Cluster = mapping({
  name: nameSchema.default('default'),
  kubeconfig: text.optional(),
  context: text.optional(),
  namespaces: listOf(namespace)
    .transform((names) => [...new Set(names)])
    .optional(),
  revokedKinds: listOf(oneOf('kind', WATCHED_KINDS)).optional(),
  destinations: z.preprocess((value) => (typeof value === 'string' ? [value] : (value ?? [])), z.array(text)),
});

const Selector = z
  .record(text, listOf(glob))
  .refine((labels) => Object.keys(labels).length > 0, 'has no labels, so it would exempt everything; add one');

const Coverage = mapping({
  exemptNamespaces: listOf(glob).optional(),
  exemptSelectors: z.array(Selector).optional(),
  systemNamespaces: flag.default(false),
});

const Rule = mapping({
  for: duration.optional(),
  severity: oneOf('severity', SEVERITIES).optional(),
  enabled: flag.optional(),
});

const Digest = mapping({
  to: listOf(text),
  schedule: cron.default('0 9 * * *'),
  timezone: timezone.default('UTC'),
  match: orEmpty(MatchSchema, {}),
  skipWhenQuiet: flag.default(false),
});

const AdmissionProbe = mapping({
  enabled: flag.default(false),
  every: interval.prefault('1h'),
  confirmAfter: interval.prefault('5m'),
  perSecond: text
    .transform(Number)
    .refine((rate) => rate >= 0.1 && rate <= 100, 'must be a number from 0.1 to 100')
    .prefault('5'),
});

const Heartbeat = mapping({ url: endpointUrl, every: interval.prefault('1m') });

const Sections = mapping({
  clusters: orEmpty(z.array(Cluster).min(1, 'is an empty list; add a cluster or remove the key'), [{}]),
  redis: orEmpty(RedisSection, {}),
  http: orEmpty(mapping({ listen: listenAddress.prefault('127.0.0.1:9464') }), {}),
  heartbeat: orEmpty(Heartbeat.optional(), undefined).optional(),
  argocd: orEmpty(mapping({ url: webUrl.transform((url) => url.replace(/\/$/, '')).optional() }), {}),
  ...CHANNEL_SECTIONS,
  rules: orEmpty(mapping(optionalKeys(REASONS, orEmpty(Rule, {}))), {}),
  customRules: CustomRulesSchema,
  evidence: orEmpty(mapping({ enabled: flag.default(true) }), {}),
  errorText: oneOf('mode', ERROR_TEXT_MODES).default('scrubbed'),
  coverage: orEmpty(Coverage, {}),
  staleAfter: duration.prefault('30m'),
  resolveAfter: duration.prefault('5m'),
  ackExpiresAfter: duration.refine((ms) => ms > 0, 'must be above 0s; remove the key for no expiry').optional(),
  storm: orEmpty(StormSchema, {}),
  subscriptions: orEmpty(SubscriptionsSchema, {}),
  admissionProbe: orEmpty(AdmissionProbe, {}),
  links: orEmpty(LinksSchema, []),
  templates: orEmpty(TemplatesSchema, {}),
  receivers: orEmpty(z.record(nameSchema, orEmpty(ReceiverSchema, {})), {}),
  routes: orEmpty(z.array(RouteSchema), []),
  digests: orEmpty(z.array(Digest), []),
  maintenance: MaintenanceSchema,
  log: orEmpty(mapping({ level: oneOf('level', LOG_LEVELS).default('info') }), {}),
});
type Sections = z.output<typeof Sections>;

/** Finds the mistakes that no single value shows, such as a route to a receiver that does not exist. */
function* brokenReferences(config: Sections): Generator<[path: PropertyKey[], message: string]> {
  yield* unknownReasons(config);
  for (const [index, { name }] of config.clusters.entries()) {
    if (config.clusters.findIndex((other) => other.name === name) < index) {
      yield [['clusters', index, 'name'], `two clusters are named "${name}"; give each its own name`];
    }
  }
  for (const [name, receiver] of Object.entries(config.receivers)) {
    const channel = channelNamed(receiver.channel);
    if (name === CONSOLE_RECEIVER && channel.name !== 'console')
      yield [['receivers', name], 'is built in; choose another name'];
    const noTemplate = unknownTemplate(receiver.template, config.templates);
    if (noTemplate) yield [['receivers', name, 'template'], noTemplate];
    if (channel.section && !sectionOf(config, channel)) {
      yield [
        ['receivers', name, channel.name],
        `needs a top-level ${channel.name} section with ${channel.section.needs}`,
      ];
    }
  }
  for (const channel of Object.keys(config.subscriptions).map(channelNamed)) {
    if (channel.section && !sectionOf(config, channel))
      yield [['subscriptions', channel.name], `needs a top-level ${channel.name} section`];
  }
  for (const [index, { to }] of config.digests.entries()) {
    for (const [position, name] of to.entries()) {
      const channel = CHANNELS.find((each) => each.name === config.receivers[name]?.channel);
      if (!channel || channel.capabilities.takesDigests) continue;
      yield [
        ['digests', index, 'to', position],
        `${capitalised(channel.name)} takes only alerts; send the digest to another receiver`,
      ];
    }
  }
  const known = Object.keys(config.receivers);
  const lists = [
    ...config.routes.flatMap(({ to, escalate }, index) => [
      { path: ['routes', index], to },
      { path: ['routes', index, 'escalate'], to: escalate?.to ?? [] },
    ]),
    ...config.digests.map(({ to }, index) => ({ path: ['digests', index], to })),
  ];
  for (const { path, to } of lists) {
    for (const [position, name] of to.entries()) {
      if (!known.includes(name)) yield [[...path, 'to', position], unknownWord('receiver', name, known)];
    }
  }
}

/** The file's content with its defaults. Paths are still as typed. */
export const ConfigFile = orEmpty(Sections, {}).transform((sections, context): Sections => {
  const config = { ...sections, receivers: { ...BUILT_IN_RECEIVERS, ...sections.receivers } };
  for (const [path, message] of brokenReferences(config)) context.addIssue({ code: 'custom', path, message });
  return config;
});

/** Durations are milliseconds, and paths are absolute. */
export type Config = Omit<Sections, 'redis'> & { redis: Sections['redis'] & { dataDir: string } };
