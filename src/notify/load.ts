import { notifyOptionsFor } from '../model/acknowledgement.ts';
import type { Issue } from '../model/issue.ts';
import { isSummaryId, type StormStates } from '../model/summary.ts';
import { dueIds } from '../store/deliveries.ts';
import { isDigestId, readDigest } from '../store/digests.ts';
import { readStormStates, readSummaryMembers } from '../store/summaries.ts';
import { seenByReceiver } from '../views/team.ts';
import { decide, lastSentAfter, statusOf, type Decision } from './decide.ts';
import { withoutRepeatedFailures } from './deployments/failures.ts';
import { loadDeployments } from './deployments/load.ts';
import { incidentSteps } from './incidents.ts';
import { newPass, subjectOf, type Pass } from './job.ts';
import { withoutEarlyReturns, withoutLateEndings } from './late-endings.ts';
import { broken, isAboutDeployments, sentOnce, tried, type Pending, type Stored } from './pending.ts';
import type { Receiver } from './receivers.ts';
import { deliveriesOf, eachOccurrence } from './records.ts';
import { decideSummary, mentionsOf, summaryFrom, summarySentAfter, worstMembers } from './summary.ts';
import { continueThreads } from './threads.ts';

/**
 * What is due for one receiver. Summaries are loaded later, since the issues among `singles` may change them.
 * `stormStates` is absent if nothing here can go into a summary.
 */
export type Due = { singles: Pending[]; summaryIds: string[]; stormStates?: StormStates };

export function pendingIssue(
  { name, channel, capabilities }: Omit<Receiver, 'runtime'>,
  whole: Issue,
  { id, delivery, loadedAt }: Stored,
): Pending {
  const { issue, isFormer, isOthers } = seenByReceiver(whole, name, capabilities.summarises !== false);
  const notifyOptions = notifyOptionsFor(issue, name);
  const isUnrouted = isFormer ?? (issue.previous !== undefined && !issue.receivers.includes(name));
  const options = { canEdit: capabilities.canEdit, notifyOptions, refreshEvery: channel.refreshEvery, isUnrouted };
  const isOpen = issue.state === 'open';
  return {
    id,
    delivery,
    loadedAt,
    content: { kind: 'issue', issue },
    stored: whole,
    isOpen,
    status: statusOf(issue),
    decide(lastSent, now) {
      const { continuedBy } = this.delivery;
      return continuedBy
        ? { do: 'skip', because: `continued by ${continuedBy}` }
        : decide(issue, lastSent, options, now);
    },
    record: (lastSent, decision, now) => lastSentAfter(issue, lastSent, decision, notifyOptions, now),
    mentions: () => (isOpen && !issue.ack ? notifyOptions.mention : undefined),
    ...(capabilities.hasIncidents && incidentSteps(issue, options)),
    ...(isOthers && { decide: (): Decision => ({ do: 'skip', because: "it is another team's" }) }),
  };
}

export async function loadSummary(
  receiver: Receiver,
  id: string,
  withoutNames = false,
  beingSent = new Set<string>(),
): Promise<Pending & { size: number }> {
  const { redis, config } = receiver.runtime;
  const { canEdit, summarises } = receiver.capabilities;
  const loadedAt = performance.now();
  const [{ members: all, membersVersion }, [delivery = {}]] = await Promise.all([
    readSummaryMembers(redis, id),
    deliveriesOf(receiver, [id]),
  ]);
  const members = await withoutLateEndings(receiver, all, beingSent);
  const named = worstMembers(members, summarises && !withoutNames ? summarises.membersNamed : 0);
  const worst = (await eachOccurrence(redis, named)).flatMap(({ issue }) => issue ?? []);
  const stored = { id, delivery, loadedAt };
  const pending = tried(stored, () => {
    const seen = worst.map((issue) => seenByReceiver(issue, receiver.name, true).issue);
    const summary = summaryFrom(id, members, seen);
    return {
      ...stored,
      content: { kind: 'summary', summary },
      isOpen: summary.open > 0,
      membersVersion,
      status: String(summary.total),
      decide: (lastSent, now) => decideSummary(summary, members, lastSent, { canEdit, limit: config.storm }, now),
      record: (lastSent, decision, now) => summarySentAfter(summary, members, lastSent, decision, now),
      mentions: () => mentionsOf(members),
    };
  });
  return { ...pending, size: all.size };
}

async function loadDigest({ runtime }: Receiver, stored: Stored): Promise<Pending> {
  try {
    const digest = await readDigest(runtime.redis, stored.id);
    return sentOnce(digest && { kind: 'digest', digest }, stored);
  } catch (error) {
    return broken(stored, error);
  }
}

export async function loadDue(receiver: Receiver, now: number, { busy }: Pass = newPass()): Promise<Due> {
  const { redis } = receiver.runtime;
  const loadedAt = performance.now();
  const all = (await dueIds(redis, receiver.name, now)).filter((id) => !busy.has(subjectOf(id)));
  const ids = all.filter((id) => !isSummaryId(id) && !isAboutDeployments(id));
  const [issues, deliveries, stormStates] = await Promise.all([
    eachOccurrence(redis, ids),
    deliveriesOf(receiver, ids),
    ids.length > 0 && receiver.capabilities.summarises ? readStormStates(redis, receiver.name) : undefined,
  ]);
  const singles: Pending[] = [];
  for (const [index, id] of ids.entries()) {
    const { issue, error } = issues[index] ?? {};
    const stored = { id, delivery: deliveries[index] ?? {}, loadedAt };
    if (error) singles.push(broken(stored, error));
    else if (issue) singles.push(tried(stored, () => pendingIssue(receiver, issue, stored)));
    else singles.push(isDigestId(id) ? await loadDigest(receiver, stored) : sentOnce(undefined, stored));
  }
  const threaded = await withoutRepeatedFailures(receiver, await continueThreads(receiver, singles, now), now);
  const deployments = await loadDeployments(receiver, all.filter(isAboutDeployments), now);
  return {
    singles: [...withoutEarlyReturns(receiver, threaded, busy), ...deployments],
    summaryIds: all.filter(isSummaryId),
    stormStates,
  };
}
