import { plural, someOf } from '../lib/text.ts';
import { HOUR, MINUTE } from '../lib/time.ts';
import type { Cluster } from '../model/cluster.ts';
import { isManagerKind } from '../model/facts.ts';
import { issueKey, type Issue, type Subject } from '../model/issue.ts';
import { CLEAR, EXCLUDED, found, UNKNOWN, type Answer, type Evaluation, type Result } from '../model/result.ts';
import type { ReceiverFailure, SelfStatus } from '../model/self-status.ts';
import { receiverNamed } from '../model/settings.ts';
import type { Watch } from '../model/watch.ts';
import { asMember, blindRollups, standsInForFirst } from './blind-clusters.ts';
import { configuredFor } from './overrides.ts';
import { nextTick, type Context, type Reasons, type Rule } from './rule.ts';

const REASONS = {
  WatchBlind: {
    category: 'self',
    for: 2 * MINUTE,
    severity: 'critical',
    when: 'A watch that worked has failed, no watcher is running, or no Application may be listed',
    action: 'Run `driftbell doctor`',
  },
  DeliveryFailing: {
    category: 'self',
    for: 5 * MINUTE,
    severity: 'warning',
    when: 'A receiver keeps failing. The other receivers are told',
    action: 'Fix the receiver; its pending notifications then go out',
    aboutReceiver: true,
  },
  StateLost: {
    category: 'self',
    for: 0,
    severity: 'warning',
    when: 'Redis came back empty under a running service, or lost or damaged a key. It closes after an hour',
    action: 'Turn on Redis persistence, turn off eviction, and check your silences',
  },
} satisfies Reasons;

type SelfReason = keyof typeof REASONS;

/** A new worker waits this long for a watcher to appear: a lease runs out in six seconds. */
const TAKEOVER_MS = 10_000;
const STATE_LOST_OPEN_FOR = HOUR;
const EVALUATE_EVERY = 2000;

function resultFor(
  cluster: Cluster,
  kind: string,
  name: string,
  answer: (subject: Subject) => Answer<SelfReason>,
): Result<SelfReason> {
  const subject = { cluster: cluster.name, kind, namespace: '', name };
  return { key: issueKey('self', subject), ...answer(subject) };
}

function watchKeyOf(cluster: string): string {
  return issueKey('self', { cluster, kind: 'Cluster', namespace: '', name: cluster });
}

/** Where Argo CD or Flux is expected and every kind of manager is forbidden, there is nothing left to watch. */
function refusedManagers({ watchStatus, destinations }: Cluster): Watch[] {
  const managers = watchStatus.watches.filter(({ kind }) => isManagerKind(kind));
  if (destinations.length > 0 || managers.some(({ state }) => state === 'live' || state === 'listing')) return [];
  return managers.filter(({ kind, state }) => kind === 'Application' && state === 'forbidden');
}

export function blindWatches(cluster: Cluster): Watch[] {
  return [...cluster.watchStatus.watches.filter(({ state }) => state === 'blind'), ...refusedManagers(cluster)];
}

/** An issue keeps the wording of release 0.1.0, or in a rolling upgrade the workers would edit it back and forth. */
function unwatchedLine(blind: Watch[], stored: Issue | undefined): string {
  const kinds = [...new Set(blind.map(({ kind }) => kind))];
  const isFromFirstRelease = stored?.description.details?.[0]?.startsWith('Out of sight: ');
  const names = kinds.map((kind) => (isFromFirstRelease ? `${kind}s` : plural(kind)));
  return `${isFromFirstRelease ? 'Out of sight' : 'Not watched'}: ${someOf(names, 12)}`;
}

function evaluateWatches(subject: Subject, selfStatus: SelfStatus, context: Context): Answer<SelfReason> {
  const { cluster, now } = context;
  const { watched, watches } = cluster.watchStatus;
  const what = `Driftbell has been unable to watch cluster ${cluster.name}`;
  const action = 'Run "driftbell doctor". Until this is fixed, no alert about what it cannot see opens or resolves.';
  const finding = {
    reason: 'WatchBlind',
    subject,
    routingLabels: {},
    ...asMember(watchKeyOf(cluster.name), context),
  } as const;
  if (!watched) {
    if (now < selfStatus.since + TAKEOVER_MS) return UNKNOWN;
    return found({
      ...finding,
      description: {
        what,
        why: ': no watcher is running',
        action: 'Start a process with the role "all" or "watcher".',
      },
    });
  }
  const blind = blindWatches(cluster);
  const [first] = blind;
  if (!first) return watches.some(({ state }) => state === 'listing') ? UNKNOWN : CLEAR;
  return found({
    ...finding,
    onset: { at: Math.min(...blind.map(({ since }) => since)), exact: true },
    description: {
      what,
      why: `: ${first.why ?? 'the watch has failed'}`,
      action,
      details: [unwatchedLine(blind, context.issueAt(watchKeyOf(cluster.name)))],
    },
  });
}

function evaluateReceiver(
  subject: Subject,
  receiverFailure: ReceiverFailure | undefined,
  context: Context,
): Answer<SelfReason> {
  if (!receiverNamed(context.settings, subject.name)) return EXCLUDED;
  if (!receiverFailure) return CLEAR;
  const wait =
    configuredFor('DeliveryFailing', { subject, routingLabels: {} }, context).for ?? REASONS.DeliveryFailing.for;
  return found({
    reason: 'DeliveryFailing',
    subject,
    routingLabels: {},
    onset: { at: receiverFailure.since, exact: true },
    // A temporary failure opens an issue only if sends keep failing, so wait until the next retry lies beyond the
    // timer.
    held: !receiverFailure.permanent && receiverFailure.retryAt < receiverFailure.since + wait,
    description: {
      what: `Receiver ${subject.name} has been failing`,
      why: `: ${receiverFailure.error}`,
      action: 'Fix the cause. Its pending notifications then go out by themselves.',
    },
  });
}

const PARTIAL_LOSS = {
  what: 'Driftbell has been without part of its earlier state',
  why: ', because Redis lost or damaged a key. It has rebuilt what it could',
  action: 'Set maxmemory-policy to noeviction, and check your silences. Some issues may be announced a second time.',
};

function evaluateLoss(subject: Subject, { lostAt, isLossPartial }: SelfStatus, now: number): Answer<SelfReason> {
  if (lostAt === undefined || now >= lostAt + STATE_LOST_OPEN_FOR) return EXCLUDED;
  return found({
    reason: 'StateLost',
    subject,
    routingLabels: {},
    onset: { at: lostAt, exact: true },
    description: isLossPartial
      ? PARTIAL_LOSS
      : {
          what: 'Driftbell has been without its earlier state',
          why: ', because Redis came back empty. Timers start again, and acknowledgements and silences are gone',
          action:
            'Turn on persistence in Redis. Earlier messages will not be updated; what is still wrong is announced anew.',
        },
  });
}

function evaluateSelf(_target: string, context: Context): Evaluation<SelfReason> {
  const { selfStatus, cluster, cache, now } = context;
  if (!selfStatus) return { results: [] };
  const results = [
    resultFor(cluster, 'Cluster', cluster.name, (subject) => evaluateWatches(subject, selfStatus, context)),
  ];
  // Issues that are not about any cluster are filed under the first one.
  const isFirst = cache.keys().next().value === cluster.name;
  if (isFirst || standsInForFirst(watchKeyOf(cluster.name), context))
    results.push(...blindRollups(watchKeyOf, context));
  if (isFirst) {
    results.push(resultFor(cluster, 'Store', 'redis', (subject) => evaluateLoss(subject, selfStatus, now)));
    const failing = context.issuesInScope().filter(({ reason }) => reason === 'DeliveryFailing');
    for (const name of new Set([
      ...selfStatus.receiverFailures.keys(),
      ...failing.map(({ subject }) => subject.name),
    ])) {
      results.push(
        resultFor(cluster, 'Receiver', name, (subject) =>
          evaluateReceiver(subject, selfStatus.receiverFailures.get(name), context),
        ),
      );
    }
  }
  // A change of its watches has a cluster evaluated, but nothing says that the store or a receiver has changed.
  const isPeriodic = isFirst || (!cluster.watchStatus.watched && now < selfStatus.since + TAKEOVER_MS);
  return { results, otherwise: EXCLUDED, evaluateAt: isPeriodic ? nextTick(now, EVALUATE_EVERY) : undefined };
}

/** Driftbell's own faults. */
export const selfRule: Rule<SelfReason> = {
  name: 'self',
  reasons: REASONS,
  order: 'first',
  fixedTargets: [''],
  runsWhileBlind: true,
  targets: () => [],
  evaluate: evaluateSelf,
};
