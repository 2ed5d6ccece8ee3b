import { groupBy } from '../lib/multimap.ts';
import { createdAtOf, keyOfOccurrence } from '../model/issue.ts';
import { isSummaryId, type Members } from '../model/summary.ts';
import { latestOccurrenceIds } from '../store/issues.ts';
import { issueOf, type Pending } from './pending.ts';
import type { Receiver } from './receivers.ts';
import { deliveriesOf } from './records.ts';

// A summary that cannot be edited waits for the storm to pause, or for a retry. It must not say "resolved" after the
// message which says that the problem is back.

/** Leaves out the members whose return has been told, or has its key in `beingSent`. Each would be shown as ended. */
export async function withoutLateEndings(
  receiver: Receiver,
  members: Members,
  beingSent: Set<string>,
): Promise<Members> {
  if (receiver.capabilities.canEdit) return members;
  const byKey = groupBy([...members.keys()], keyOfOccurrence);
  const latest = await latestOccurrenceIds(receiver.runtime.redis, [...byKey.keys()]);
  const follows = (id: string): boolean =>
    byKey.get(keyOfOccurrence(id))?.some((member) => createdAtOf(member) < createdAtOf(id)) ?? false;
  const later = latest.filter((id) => follows(id) && !members.get(id)?.ended);
  const deliveries = await deliveriesOf(receiver, later);
  const isTold = (id: string, index: number): boolean => {
    const lastSent = deliveries[index]?.lastSent;
    return beingSent.has(keyOfOccurrence(id)) || (lastSent !== undefined && !lastSent.isReturnUntold);
  };
  const told = groupBy(later.filter(isTold), keyOfOccurrence);
  const isLate = (id: string): boolean =>
    told.get(keyOfOccurrence(id))?.some((other) => createdAtOf(other) > createdAtOf(id)) ?? false;
  return new Map([...members].filter(([id]) => !isLate(id)));
}

/** Leaves returns for a later pass while a summary is on its way, since they could overtake it. */
export function withoutEarlyReturns({ capabilities }: Receiver, singles: Pending[], busy: Set<string>): Pending[] {
  if (capabilities.canEdit || ![...busy].some(isSummaryId)) return singles;
  return singles.filter((pending) => !issueOf(pending)?.previous);
}
