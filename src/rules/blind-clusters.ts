import { groupBy } from '../lib/multimap.ts';
import { count } from '../lib/text.ts';
import { MINUTE } from '../lib/time.ts';
import { createdAtOf, isFiring, issueKey, wasRouted, worseOf, type Issue, type Subject } from '../model/issue.ts';
import { CLEAR, EXCLUDED, found, REPLACED, type Answer, type Finding, type Result } from '../model/result.ts';
import { affectedLine, FEWEST_IN_ROLLUP, largestOf } from '../model/rollup.ts';
import type { Context } from './rule.ts';

// Clusters that go blind together are one rollup. It goes by time and not by error, because one cause shows as several:
// no watcher is running, then the new one's requests time out, then they are refused.

const KIND = 'Clusters';
/** A cluster that goes blind this long after a rollup has opened is news of its own. */
const JOINS_FOR = 2 * MINUTE;
/** How long a new issue waits for a rollup to form, whatever its timer. */
const FORMS_WITHIN = 4000;
/** With a short `resolveAfter`, clusters may recover and end between two evaluations of their rollup. */
const RECOVERY_SEEN_WITHIN = 30_000;
const CAUSES_NAMED = 3;

/** It is in no cluster, so no route, override or silence that names one applies to it. */
function subjectOf(number: number): Subject {
  return { cluster: '', kind: KIND, namespace: '', name: number === 1 ? 'clusters' : `clusters-${number}` };
}

/** Whoever takes or mutes a rollup does so for the clusters that it has then. */
function isForming({ openedAt, ack, snooze, silence }: Issue, now: number): boolean {
  return openedAt === undefined || (now < openedAt + JOINS_FOR && !ack && !snooze && !silence);
}

/** The first rollup that is still forming, or does not exist. */
function joinableKey({ issueAt, now }: Context): string {
  for (let number = 1; ; number++) {
    const key = issueKey('self', subjectOf(number));
    const rollup = issueAt(key);
    if (!rollup || isForming(rollup, now)) return key;
  }
}

/** What one cluster's finding needs to join a rollup. One that has been announced by itself stays by itself. */
export function asMember(key: string, context: Context): Pick<Finding, 'causeKeys' | 'held' | 'reviewAt'> {
  const { cache, issueAt, now } = context;
  const issue = issueAt(key);
  if (cache.size < FEWEST_IN_ROLLUP || (issue && wasRouted(issue))) return {};
  const formsAt = (issue ? createdAtOf(issue.id) : now) + FORMS_WITHIN;
  const held = now < formsAt && formsAt <= now + FORMS_WITHIN;
  return {
    causeKeys: issue?.causeKeys.length ? issue.causeKeys : [joinableKey(context)],
    held,
    reviewAt: held ? formsAt : undefined,
  };
}

function rollupOf(
  subject: Subject,
  members: Issue[],
  stored: Issue | undefined,
  hasAnyRecovered: () => boolean,
): Answer<'WatchBlind'> {
  // Its clusters have left without recovering, as when they are taken out of the config.
  if (members.length === 0 && stored?.clearSince === undefined && !hasAnyRecovered()) return EXCLUDED;
  const blind = members.filter(({ clearSince }) => clearSince === undefined);
  const [first] = blind;
  if (!first) return CLEAR;
  // Those that are left are then announced by themselves.
  if ((stored ? members : blind).length < FEWEST_IN_ROLLUP) return REPLACED;
  const causes = [...groupBy(blind, ({ description }) => description.why ?? '').values()]
    .sort((a, b) => b.length - a.length)
    .slice(0, CAUSES_NAMED);
  const isOneCause = causes.length === 1;
  const what = `Driftbell has been unable to watch ${count(blind.length, 'cluster')}`;
  const listed = affectedLine(blind.map((member) => member.subject.name).sort());
  const examples = causes.flatMap(([member, ...others]) =>
    member
      ? `${member.subject.name}${others.length > 0 ? ` and ${others.length} more` : ''}${member.description.why}`
      : [],
  );
  return found({
    reason: 'WatchBlind',
    subject,
    routingLabels: {},
    onset: { at: Math.min(...blind.map(({ firstSeen }) => firstSeen)), exact: first.firstSeenExact },
    // It opens with its first member, so it delays none.
    wait: 0,
    held: !blind.some(isFiring),
    severity: blind.map(({ ruleSeverity }) => ruleSeverity).reduce(worseOf),
    affected: blind.length,
    followsMembers: true,
    description: {
      what,
      why: isOneCause ? first.description.why : undefined,
      action: isOneCause ? first.description.action : 'Run "driftbell doctor", which gives the cause for each cluster.',
      details: [listed, ...(isOneCause ? [] : examples)],
      memberKind: 'cluster',
      largest: largestOf(stored, { affected: blind.length, what, listed }),
    },
  });
}

/**
 * Rollups are filed under the first cluster, and a new config may put another first. Until that one is evaluated, this
 * cluster must keep a rollup that it has, or form the one that its issue has lost, or every member would be announced.
 */
export function standsInForFirst(key: string, { issueAt, issuesInScope }: Context): boolean {
  const issue = issueAt(key);
  const hasLostRollup = issue?.coveredBy !== undefined && !issueAt(issue.coveredBy);
  return hasLostRollup || issuesInScope().some(({ subject }) => subject.kind === KIND);
}

/** The rollups of the clusters' own issues, which `keyOf` finds. */
export function blindRollups(keyOf: (cluster: string) => string, context: Context): Result<'WatchBlind'>[] {
  const { cache, issueAt, issuesInScope, recoveredAt, now } = context;
  const hasAnyRecovered = (): boolean =>
    [...cache.keys()].some((name) => now - (recoveredAt(keyOf(name)) ?? -Infinity) < RECOVERY_SEEN_WITHIN);
  const members = [...cache.keys()].flatMap((name) => issueAt(keyOf(name)) ?? []).filter((issue) => !wasRouted(issue));
  const byRollup = groupBy(members, ({ causeKeys }) => causeKeys[0] ?? '');
  byRollup.delete('');
  const stored = issuesInScope().flatMap(({ key, subject }) => (subject.kind === KIND ? key : []));
  return [...new Set([...byRollup.keys(), ...stored])].map((key) => {
    const subject = { ...subjectOf(1), name: key.slice(key.lastIndexOf('/') + 1) };
    return { key, ...rollupOf(subject, byRollup.get(key) ?? [], issueAt(key), hasAnyRecovered) };
  });
}
