import { z } from 'zod';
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
  listOrNone,
  mapping,
  name as nameSchema,
  namespace,
  oneOf,
  orEmpty,
  text,
  timezone,
} from '../lib/schema.ts';
import { ERROR_TEXT_MODES } from '../model/settings.ts';
import { ArgoCdSection, withArgoCd } from './argocd.ts';
import { BUILT_IN_RECEIVERS, CHANNEL_SECTIONS, ReceiverSchema } from './channels.ts';
import { CustomRulesSchema, withRuleSettings } from './custom-rules.ts';
import { DeploymentsSchema } from './deployments.ts';
import { MaintenanceSchema } from './maintenance.ts';
import { unknownRuleKeys } from './reasons.ts';
import { RedisSection } from './redis.ts';
import { brokenReferences } from './references.ts';
import { MatchSchema, RouteSchema, StormSchema } from './routing.ts';
import { RulesSchema } from './rules.ts';
import { SubscriptionsSchema } from './subscriptions.ts';
import { digestsByTeam, TeamLabel, TeamsSchema, withTeamReceivers } from './teams.ts';
import { LinksSchema, TemplatesSchema } from './templates.ts';
import { WebSection } from './web.ts';

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'] as const;

const Cluster = mapping({
  name: nameSchema.default('default'),
  kubeconfig: text.optional(),
  context: text.optional(),
  namespaces: listOf(namespace)
    .transform((names) => [...new Set(names)])
    .optional(),
  revokedKinds: listOf(oneOf('kind', WATCHED_KINDS)).optional(),
  destinations: orEmpty(listOrNone(text), []),
  argocd: orEmpty(ArgoCdSection, {}).optional(),
});

const Selector = z
  .record(text, listOf(glob))
  .refine((labels) => Object.keys(labels).length > 0, 'has no labels, so it would exempt everything; add one');

const Coverage = mapping({
  exemptNamespaces: listOf(glob).optional(),
  exemptSelectors: z.array(Selector).optional(),
  systemNamespaces: flag.default(false),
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

const History = mapping({
  keep: duration.prefault('400d'),
  maxMegabytes: text
    .transform(Number)
    .refine((size) => size > 0 && size <= 100_000, 'must be a number above 0 and up to 100000, with no unit')
    .prefault('250'),
});

const Heartbeat = mapping({ url: endpointUrl, every: interval.prefault('1m') });

const Sections = mapping({
  clusters: orEmpty(z.array(Cluster).min(1, 'is an empty list; add a cluster or remove the key'), [{}]),
  redis: orEmpty(RedisSection, {}),
  http: orEmpty(mapping({ listen: listenAddress.prefault('127.0.0.1:9464') }), {}),
  web: WebSection,
  heartbeat: orEmpty(Heartbeat.optional(), undefined).optional(),
  argocd: orEmpty(ArgoCdSection, {}),
  ...CHANNEL_SECTIONS,
  rules: RulesSchema,
  customRules: CustomRulesSchema,
  evidence: orEmpty(mapping({ enabled: flag.default(true) }), {}),
  errorText: oneOf('mode', ERROR_TEXT_MODES).default('scrubbed'),
  coverage: orEmpty(Coverage, {}),
  staleAfter: duration.prefault('30m'),
  resolveAfter: duration.prefault('5m'),
  ackExpiresAfter: duration.refine((ms) => ms > 0, 'must be above 0s; remove the key for no expiry').optional(),
  history: orEmpty(History, {}),
  storm: orEmpty(StormSchema, {}),
  subscriptions: orEmpty(SubscriptionsSchema, {}),
  admissionProbe: orEmpty(AdmissionProbe, {}),
  links: orEmpty(LinksSchema, []),
  templates: orEmpty(TemplatesSchema, {}),
  receivers: orEmpty(z.record(nameSchema, orEmpty(ReceiverSchema, {})), {}),
  teamLabel: TeamLabel,
  teams: TeamsSchema,
  routes: orEmpty(z.array(RouteSchema), []),
  deployments: DeploymentsSchema,
  digests: orEmpty(z.array(Digest), []),
  maintenance: MaintenanceSchema,
  log: orEmpty(mapping({ level: oneOf('level', LOG_LEVELS).default('info') }), {}),
});
export type Sections = z.output<typeof Sections>;

/** The file's content with its defaults. Paths are still as typed. */
export const ConfigFile = orEmpty(Sections, {}).transform((sections, context): Sections => {
  const config = { ...sections, receivers: { ...BUILT_IN_RECEIVERS, ...sections.receivers } };
  for (const issue of unknownRuleKeys(config)) context.addIssue(issue);
  for (const [path, message] of brokenReferences(config)) context.addIssue({ code: 'custom', path, message });
  config.clusters = withArgoCd(config.clusters, config.argocd);
  const withTeams = { ...config, receivers: withTeamReceivers(config.receivers, config.teams) };
  return { ...withTeams, customRules: withRuleSettings(config), digests: digestsByTeam(config.digests, withTeams) };
});

/** Durations are milliseconds, and paths are absolute. */
export type Config = Omit<Sections, 'redis'> & { redis: Sections['redis'] & { dataDir: string } };
