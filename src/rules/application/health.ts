import { windowStateOf } from '../../argocd/sync-window.ts';
import { healthReading, isRunning } from '../../kinds/application/signals.ts';
import { someOf } from '../../lib/text.ts';
import { HOUR, MINUTE } from '../../lib/time.ts';
import type { ApplicationFact } from '../../model/facts.ts';
import { issueKey, type Issue } from '../../model/issue.ts';
import { subjectName } from '../../model/resource.ts';
import { CLEAR, EXCLUDED, found, UNKNOWN, type Answer } from '../../model/result.ts';
import { badSince, episodeOf, spellsOf, type Onset, type Transitions } from '../../model/transitions.ts';
import { configuredFor } from '../overrides.ts';
import { about, subjectOf, type Context, type Reasons } from '../rule.ts';
import { childKeys, heldForChildren } from './children.ts';
import { deletedResources } from './missing.ts';
import { failureKeys } from './sync.ts';
import { hasBlindWorkload, healthCauses } from './unhealthy.ts';

export const HEALTH_REASONS = {
  HealthDegraded: {
    category: 'health',
    for: 10 * MINUTE,
    severity: 'critical',
    when: 'Degraded. On a watched cluster, the message names the failing workloads or pods, and why',
    action: "Read those pods' events and logs, or roll back",
  },
  HealthMissing: {
    category: 'health',
    for: 15 * MINUTE,
    severity: 'critical',
    when: 'A resource is not in the cluster although auto-sync is on',
    action: 'Sync, and find what deleted them',
  },
  ProgressingTooLong: {
    category: 'health',
    for: HOUR,
    severity: 'warning',
    when: 'Still Progressing, or Progressing on and off with no deployment, as in a crash loop',
    action: 'Find the rollout that does not finish',
  },
} satisfies Reasons;

type HealthReason = keyof typeof HEALTH_REASONS;

const missingLine = (resource: string): string => `${resource} is Missing`;

function missing(
  app: ApplicationFact,
  resources: string[],
  onset: Onset | undefined,
  context: Context,
): Answer<HealthReason> {
  const { blockedBy, openedAt } = windowStateOf(app, context.cluster, context.now);
  // Nothing was lost: its first sync waits for a window, which its drift issue says.
  const isNew = app.deployedRevision === undefined && app.operation === undefined;
  if (isNew && blockedBy) return EXCLUDED;
  const details = resources.map(missingLine);
  const hasOwnCause = !resources.every(isChild) || app.sync === 'OutOfSync';
  return found({
    ...about(app),
    reason: 'HealthMissing',
    onset,
    // Auto-sync gets its full time from when the window opens.
    timerFrom: Math.max(openedAt ?? 0, onset?.at ?? 0),
    description: {
      what: `${app.name} has been missing resources`,
      why:
        (resources.length > 0 ? ` (${someOf(resources, 2)})` : '') +
        (blockedBy ? ', and a sync window blocks auto-sync' : ', although auto-sync is on'),
      action: 'Sync it, and find out what deleted its resources or kept them from being created.',
      details,
    },
    causeKeys: [...failureKeys(app), ...(hasOwnCause ? [] : childKeys(app, context))],
    ...(hasOwnCause ? {} : heldForChildren(app, context)),
  });
}

/** Whether a resource that an issue's `details` name is not known to be back. Only the first drifted ones are listed. */
function mayStillLack({ sync, drifted }: ApplicationFact, details: string[], absent: string[]): boolean {
  if (absent.some((name) => details.includes(missingLine(name)))) return true;
  if (sync !== 'OutOfSync' || !drifted || drifted.total === drifted.first.length) return false;
  const listed = drifted.first.map((resource) => missingLine(subjectName(resource)));
  return details.some((line) => line.endsWith(missingLine('')) && !listed.includes(line));
}

function isChild(resource: string): boolean {
  return /^Application(Set)? /.test(resource);
}

/** A crash loop turns Progressing at each restart. After three such turns it counts as Degraded, until one state lasts. */
function alternatesUntil(app: ApplicationFact, episode: Transitions, context: Context): number {
  const turns = episode.filter(([, signal], index) => signal === 'busy' && episode[index - 1]?.[1] === 'bad');
  const timer = configuredFor('HealthDegraded', app, context).for ?? HEALTH_REASONS.HealthDegraded.for;
  return turns.length >= 3 ? (episode.at(-1)?.[0] ?? 0) + timer : 0;
}

function isInErrorRollup(issue: Issue | undefined, { issueAt }: Context): boolean {
  if (!issue || issue.clearSince !== undefined) return false;
  return issue.causeKeys.map(issueAt).some((cause) => cause?.state === 'open' && cause.subject.kind === 'Error');
}

function unhealthy(app: ApplicationFact, context: Context): Answer<HealthReason> {
  const { health, progress = [] } = app.history?.transitions ?? {};
  const episode = episodeOf(health);
  const steadyAt = alternatesUntil(app, episode, context);
  const alternates = context.now < steadyAt;
  const isDegraded = app.health === 'Degraded' || alternates;
  const since = isDegraded ? badSince(episode)?.at : episode.at(-1)?.[0];
  const {
    lines: [worst, ...others],
    action,
    signatures,
  } = healthCauses(app, context);
  const resources = app.unhealthy ?? [];
  const hasOwnCause = worst !== undefined || !resources.every(isChild);
  const waitsForIt = !isDegraded && isRunning(app) && !/\bhook\b/.test(app.operation?.message ?? '');
  const issue = context.issueAt(issueKey('health', subjectOf(app)));
  // An error that we cannot read has not ended. Otherwise its rollup would close, and each member be sent.
  if (isDegraded && !signatures && isInErrorRollup(issue, context) && hasBlindWorkload(app, context)) return UNKNOWN;
  const flaps = !isDegraded && issue?.reason === 'ProgressingTooLong' && issue.flapping !== undefined;
  const recurs = !isDegraded && spellsOf(progress).length > 0 && progress.at(-1)?.[1] === 'bad';
  // A pod that restarts is Ready a moment before Argo CD says Healthy, and it is still the cause.
  const kept =
    flaps && recurs && worst === undefined ? { why: issue.description.why, action: issue.description.action } : {};
  return found({
    ...about(app),
    reason: isDegraded ? 'HealthDegraded' : 'ProgressingTooLong',
    signatures: isDegraded ? signatures : undefined,
    // Time spent Progressing does not count toward the timer for Degraded.
    timerFrom: isDegraded ? since : undefined,
    reviewAt: alternates ? steadyAt : undefined,
    description: {
      what: `${app.name} has been ${isDegraded || recurs ? 'unhealthy' : 'rolling out'}`,
      why: ` (${alternates ? 'Degraded and Progressing in turn' : app.health})${worst ? `: ${worst}` : ''}`,
      since: since === episode[0]?.[0] ? undefined : since,
      action:
        action ??
        `Open the resource tree in Argo CD and find ${resources.length > 0 ? 'out why' : `what is ${isDegraded ? 'Degraded' : app.health}`}.`,
      details: [
        ...others,
        ...resources.map((resource) => `${resource} is ${app.health}`).filter((line) => !worst?.startsWith(line)),
      ].slice(0, 4),
      ...kept,
    },
    causeKeys: [
      ...(hasOwnCause ? [] : childKeys(app, context)),
      ...(waitsForIt ? [issueKey('sync', subjectOf(app))] : []),
    ],
    ...(hasOwnCause ? {} : heldForChildren(app, context)),
  });
}

export function evaluateHealth(app: ApplicationFact, context: Context): Answer<HealthReason> {
  const { signal } = healthReading(app);
  const { health, drift } = app.history?.transitions ?? {};
  if (signal === 'unknown') return UNKNOWN;
  if (app.health === 'Degraded') return unhealthy(app, context);
  const issue = context.issueAt(issueKey('health', subjectOf(app)));
  const reported = issue?.reason === 'HealthMissing' ? (issue.description.details ?? []) : undefined;
  const { deleted = [], unknown = [] } = app.automated || reported ? deletedResources(app, context) : {};
  // Deleting the resources of a manual Application ends its issue, but is no recovery.
  if (app.health === 'Missing')
    return signal === 'clear' ? EXCLUDED : missing(app, app.unhealthy ?? deleted, badSince(health), context);
  if (deleted.length > 0)
    return missing(app, deleted, deleted.length === app.drifted?.total ? badSince(drift) : undefined, context);
  if (reported && mayStillLack(app, reported, unknown)) return app.automated ? UNKNOWN : EXCLUDED;
  return signal === 'clear' ? CLEAR : unhealthy(app, context);
}

/** Spells of Progressing are recorded apart from those of Degraded, because each kind adds up to its own timer. */
export function healthTransitions(app: ApplicationFact, answer: Answer, context: Context): Transitions | undefined {
  const { health, progress = [] } = app.history?.transitions ?? {};
  if (spellsOf(progress).length === 0 || badSince(health)) return health;
  const issue = context.issueAt(issueKey('health', subjectOf(app)));
  const reasons = [issue?.reason, answer.answer === 'found' ? answer.finding.reason : undefined];
  return reasons.every((reason) => reason === undefined || reason === 'ProgressingTooLong') ? progress : health;
}
