import { notifyOptionsFor } from '../model/acknowledgement.ts';
import type { Digest } from '../model/digest.ts';
import type { Issue } from '../model/issue.ts';
import { isSummaryId } from '../model/summary.ts';
import { dueIds, readDeliveries } from '../store/deliveries.ts';
import { isDigestId, readDigest } from '../store/digests.ts';
import { occurrences } from '../store/issues.ts';
import { readSummaryMembers } from '../store/summaries.ts';
import { seenByReceiver } from '../views/team.ts';
import { decide, lastSentAfter, type Decision } from './decide.ts';
import { incidentSteps } from './incidents.ts';
import type { Pending } from './pending.ts';
import type { Receiver } from './receivers.ts';
import { decideSummary, mentionsOf, summaryFrom, summarySentAfter, worstMembers } from './summary.ts';
import { continueThreads } from './threads.ts';

type Stored = Pick<Pending, 'id' | 'delivery' | 'loadedAt'>;

/** What is due for one receiver. Summaries are loaded later, since the issues among `singles` may change them. */
export type Due = { singles: Pending[]; summaryIds: string[] };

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

/** A digest is sent once. An expired digest or issue comes with no `digest`, and is dropped with nothing sent. */
function pendingDigest(digest: Digest | undefined, stored: Stored): Pending {
  return {
    ...stored,
    content: digest && { kind: 'digest', digest },
    isOpen: false,
    decide: (lastSent) => (digest && !lastSent ? { do: 'post' } : { do: 'skip', because: digest ? 'sent' : 'expired' }),
    record: (_lastSent, _decision, now) => ({ status: '', detail: '', at: now, notified: 'info', notifiedAt: now }),
  };
}

export async function loadSummary(
  { runtime: { redis, config }, name, capabilities }: Receiver,
  id: string,
): Promise<Pending & { size: number }> {
  const { canEdit, summarises } = capabilities;
  const loadedAt = Date.now();
  const [{ members, membersVersion }, [delivery = {}]] = await Promise.all([
    readSummaryMembers(redis, id),
    readDeliveries(redis, name, [id]),
  ]);
  const worst = await occurrences(redis, worstMembers(members, summarises ? summarises.membersNamed : 0));
  const summary = summaryFrom(
    id,
    members,
    worst.flatMap((issue) => (issue ? seenByReceiver(issue, name, true).issue : [])),
  );
  return {
    id,
    delivery,
    loadedAt,
    content: { kind: 'summary', summary },
    isOpen: summary.open > 0,
    membersVersion,
    size: members.size,
    decide: (lastSent, now) => decideSummary(summary, members, lastSent, { canEdit, limit: config.storm }, now),
    record: (lastSent, decision, now) => summarySentAfter(summary, members, lastSent, decision, now),
    mentions: () => mentionsOf(members),
  };
}

export async function loadDue(receiver: Receiver, now: number): Promise<Due> {
  const { redis } = receiver.runtime;
  const all = await dueIds(redis, receiver.name, now);
  const ids = all.filter((id) => !isSummaryId(id));
  const [issues, deliveries] = await Promise.all([occurrences(redis, ids), readDeliveries(redis, receiver.name, ids)]);
  const singles: Pending[] = [];
  for (const [index, id] of ids.entries()) {
    const issue = issues[index];
    const stored = { id, delivery: deliveries[index] ?? {}, loadedAt: now };
    if (issue) singles.push(pendingIssue(receiver, issue, stored));
    else singles.push(pendingDigest(isDigestId(id) ? await readDigest(redis, id) : undefined, stored));
  }
  return { singles: await continueThreads(receiver, singles, now), summaryIds: all.filter(isSummaryId) };
}
