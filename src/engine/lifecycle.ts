import { occurrenceId, type Issue, type Resolution, type Subject } from '../model/issue.ts';
import type { Finding, Result } from '../model/result.ts';
import { atItsLargest } from '../model/rollup.ts';
import type { RuleOverride } from '../model/settings.ts';
import { badSince, spellsOf, type Transitions } from '../model/transitions.ts';
import { definitionOf } from '../rules/registry.ts';
import type { TeamContext } from '../rules/team.ts';
import { describeFlapping, flappingOf, type Flapping } from './flapping.ts';
import { replay } from './replay.ts';
import { settingsOf } from './rule-settings.ts';
import { movedTo, teamFor } from './teams.ts';

/** The next state of a key: the live occurrence, the one that ended, and when to evaluate it again. */
export type IssueUpdate = { live?: Issue; ended?: Issue; evaluateAt?: number };

/** `memberFlapping` is set for a rollup that covers a flapping issue, since it has no transitions of its own. */
export type LifecycleContext = TeamContext & {
  scope: string;
  now: number;
  memberFlapping?: Flapping;
  /** The issues under a rollup. */
  members?: Issue[];
};

/** A finding with its team, and what is configured for it. */
type Found = { finding: Finding; teamFrom?: Subject; override: RuleOverride };

/** No one was notified of a pending issue, so it is just dropped. */
function end(issue: Issue | undefined, resolution: Resolution, now: number): IssueUpdate {
  if (issue?.state !== 'open') return {};
  return { ended: { ...issue, ...atItsLargest(issue), state: 'resolved', resolution, resolvedAt: now } };
}

/** An issue goes on flapping until it ends, or until its spells are forgotten, as drift's are by a new revision. */
function stillFlapping(issue: Issue | undefined, transitions: Transitions | undefined): Issue['flapping'] {
  return issue?.flapping && (!transitions || spellsOf(transitions).length > 0) ? issue.flapping : undefined;
}

function onClear(issue: Issue, result: Result, settle: number, { settings, now }: LifecycleContext): IssueUpdate {
  const transitions = result.transitions ?? [];
  const flapping = stillFlapping(issue, result.transitions);
  const episode = replay(issue, transitions, Infinity, flapping?.settle ?? settings.resolveAfter);
  if (issue.state === 'pending' || !episode?.stored) return end(issue, 'recovered', now);
  const clearSince = episode.clearSince ?? now;
  const clearing = { ...issue, clearSince, replayedTo: transitions.at(-1)?.[0], frozenBy: undefined, flapping };
  // Counted from the last spell, so that ordinary rollouts since then do not keep it open.
  const settlesAt = flapping ? (spellsOf(transitions).at(-1)?.to ?? clearSince) + flapping.settle : 0;
  const resolvesAt = Math.max(settlesAt, clearSince + Math.max(settings.resolveAfter, settle));
  return now >= resolvesAt ? end(clearing, 'recovered', now) : { live: clearing, evaluateAt: resolvesAt };
}

function onFound(stored: Issue | undefined, result: Result, found: Found, context: LifecycleContext): IssueUpdate {
  const { scope, settings, now } = context;
  const { finding, teamFrom, override } = found;
  const definition = definitionOf(finding.reason, settings);
  const wait = finding.wait ?? override.for ?? definition.for;
  const transitions = result.transitions ?? [];
  const flapped = stillFlapping(stored, result.transitions);
  const episode = replay(stored, transitions, wait, flapped?.settle ?? settings.resolveAfter);
  const issue = episode?.stored ? stored : undefined;
  const [changedAt = 0, signal] = transitions.at(-1) ?? [];
  // A rollout between two spells is not what a flapping issue is about, unless it outlasts its own timer.
  if (issue && flapped && signal === 'busy' && now < changedAt + wait) {
    const live = { ...issue, clearSince: undefined, replayedTo: changedAt, frozenBy: result.frozenBy };
    return { live, evaluateAt: changedAt + wait };
  }

  const began = episode?.firstSeen ?? Math.min(finding.onset?.at ?? now, now);
  const flap = context.memberFlapping ?? flappingOf(transitions, wait, settings.resolveAfter);
  const flapsAt = Math.max(flap?.dueAt ?? Infinity, finding.timerFrom ?? 0);
  const dueAt = issue?.flapping ? issue.dueAt : Math.min(Math.max(began, finding.timerFrom ?? 0) + wait, flapsAt);
  const waits = finding.held === true || result.frozenBy !== undefined;
  const openedAt = issue?.openedAt ?? (now >= dueAt && !waits ? now : undefined);
  const flaps = openedAt !== undefined && now >= flapsAt ? flap : undefined;
  const flapping = (issue && flapped) ?? (flaps && { settle: flaps.settle });
  const firstSeen = flaps && issue?.state !== 'open' ? Math.min(began, flaps.since) : began;
  // A spell that outlasts the timer is told as the steady fault that it is.
  const spellFrom = badSince(transitions)?.at ?? (result.transitions ? changedAt : Infinity);
  const steadyAt = flapping ? spellFrom + wait : Infinity;
  const description = !flapping
    ? finding.description
    : now < steadyAt
      ? describeFlapping(finding.description, flapping.settle)
      : { ...finding.description, since: finding.description.since ?? spellFrom };
  const ruleSeverity = override.severity ?? finding.severity ?? definition.severity;
  const evaluated = {
    scope,
    reason: finding.reason,
    category: definition.category,
    ruleSeverity,
    severity: issue?.severity ?? ruleSeverity,
    state: openedAt === undefined ? 'pending' : 'open',
    subject: finding.subject,
    uid: result.uid,
    routingLabels: finding.routingLabels,
    application: finding.application,
    teamFrom,
    beganWithNoTeam: issue?.state === 'open' ? issue.beganWithNoTeam : teamFrom ? undefined : true,
    destination: finding.destination,
    source: finding.source,
    description,
    firstSeen,
    firstSeenExact: episode?.exact ?? finding.onset?.exact ?? false,
    dueAt,
    openedAt,
    clearSince: undefined,
    replayedTo: result.transitions?.at(-1)?.[0],
    affected: finding.affected ?? 1,
    causeKeys: finding.causeKeys ?? [],
    frozenBy: result.frozenBy,
    followsMembers: finding.followsMembers,
    rewordedAt: finding.rewordedAt,
    laterSignatures: finding.laterSignatures,
    flapping,
  } satisfies Partial<Issue>;
  const kept = issue ?? { id: occurrenceId(result.key, now), key: result.key, version: 0, receivers: [] };
  return {
    ended: issue ? undefined : end(stored, 'recovered', now).ended,
    // V8 is several times slower to add this many fields after a spread.
    live: Object.assign({}, kept, evaluated),
    evaluateAt: Math.min(
      openedAt === undefined && !waits ? dueAt : Infinity,
      finding.reviewAt ?? Infinity,
      ...[flapsAt, steadyAt].filter((at) => at > now),
    ),
  };
}

function onFinding(stored: Issue | undefined, result: Result, given: Finding, context: LifecycleContext): IssueUpdate {
  const { now, members } = context;
  const found = teamFor(given, stored, context);
  const issue = stored && movedTo(stored, found, context);
  const team = found?.team ?? issue?.routingLabels.team;
  const finding = team === undefined ? given : { ...given, routingLabels: { ...given.routingLabels, team } };
  const override = settingsOf(finding, context, members);
  if (override.enabled === false) return end(stored, 'excluded', now);
  return onFound(issue, result, { finding, teamFrom: found?.from, override }, context);
}

/** The state machine of one key: pending, open, resolved. */
export function advance(stored: Issue | undefined, result: Result, context: LifecycleContext): IssueUpdate {
  const { now } = context;
  if (stored?.uid !== undefined && result.uid !== undefined && stored.uid !== result.uid) {
    return { ...advance(undefined, result, context), ...end(stored, 'deleted', now) };
  }
  if (result.answer === 'found') return onFinding(stored, result, result.finding, context);
  if (!stored) return {};
  // One that is ending stays with the team that was told of it.
  const mayMove = result.answer === 'unknown' && stored.clearSince === undefined;
  const issue = mayMove ? movedTo(stored, teamFor(stored, stored, context), context) : stored;
  if (settingsOf(issue, context).enabled === false) return end(stored, 'excluded', now);
  if (result.answer === 'gone') return end(issue, result.resolution, now);
  if (result.answer === 'clear') return onClear(issue, result, result.settle ?? 0, context);
  return { live: { ...issue, frozenBy: result.frozenBy }, evaluateAt: result.reviewAt };
}
