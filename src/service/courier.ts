import { DeliveryError, type Channel, type Content } from '../channels/channel.ts';
import { worstFirst } from '../model/issue.ts';
import { dueIds, nextDueAt, readDeliveries, readTrouble, setTrouble, throttle } from '../store/deliveries.ts';
import type { Trouble } from '../store/deliveries.ts';
import { isDigestId, readDigest } from '../store/digests.ts';
import { occurrences } from '../store/issues.ts';
import type { Target } from '../store/queues.ts';
import { pay, postpone, type Debt, type Outlet } from './debt.ts';
import type { Runtime } from './runtime.ts';

/** What is owed is read again this often, so that a critical overtakes a backlog and nothing outdated is sent. */
const PASS_MS = 1000;
const LONGEST_BACKOFF = 30_000;
/** A refusal that only a person can cure is tried again rarely, to notice the cure. */
const PERMANENT_RETRY = 60_000;

async function readDebts({ redis }: Runtime, receiver: string, now: number): Promise<Debt[]> {
  const ids = await dueIds(redis, receiver, now);
  const [issues, deliveries] = await Promise.all([occurrences(redis, ids), readDeliveries(redis, receiver, ids)]);
  const debts: Debt[] = [];
  for (const [index, id] of ids.entries()) {
    const issue = issues[index];
    const digest = isDigestId(id) ? await readDigest(redis, id) : undefined;
    const content: Content | undefined = issue ? { kind: 'issue', issue } : digest && { kind: 'digest', digest };
    debts.push({ receiver, id, content, delivery: deliveries[index] ?? {} });
  }
  return debts.sort(byUrgency);
}

function byUrgency({ content: a }: Debt, { content: b }: Debt): number {
  if (a?.kind !== 'issue' || b?.kind !== 'issue') return Number(b?.kind === 'issue') - Number(a?.kind === 'issue');
  return Number(a.issue.state === 'resolved') - Number(b.issue.state === 'resolved') || worstFirst(a.issue, b.issue);
}

function troubleAfter({ message, failure }: DeliveryError, earlier: Trouble | undefined, now: number): Trouble {
  const failures = (earlier?.failures ?? 0) + 1;
  const rest = failure.kind === 'permanent' ? PERMANENT_RETRY : Math.min(500 * 2 ** failures, LONGEST_BACKOFF);
  return { since: earlier?.since ?? now, failures, retryAt: now + rest, error: message };
}

/** The delivery job of one receiver: pay what is owed, most urgent first. Each receiver fails alone. */
export function createCourier(runtime: Runtime, target: Target, channel: Channel): () => Promise<void> {
  const { redis, queues, log, signal } = runtime;
  const receiver = target.name;
  const outlet: Outlet = { runtime, channel };

  /** Returns the earliest time for the next pass. */
  async function pass(): Promise<number> {
    const startedAt = Date.now();
    let trouble = await readTrouble(redis, receiver);
    if (trouble && startedAt < trouble.retryAt) return trouble.retryAt;
    for (const [index, debt] of (await readDebts(runtime, receiver, startedAt)).entries()) {
      if (signal.aborted || Date.now() - startedAt > PASS_MS * (index === 0 ? 5 : 1)) break;
      try {
        const sent = await pay(outlet, debt);
        if (sent && trouble) await setTrouble(redis, receiver, (trouble = undefined));
      } catch (error) {
        if (!(error instanceof DeliveryError)) throw error;
        const { failure, message } = error;
        log.warn({ receiver, id: debt.id, failure: failure.kind, error: message }, 'delivery failed');
        if (failure.kind === 'throttled') {
          await throttle(redis, failure.method, failure.retryAfterMs);
          return 0;
        }
        trouble = troubleAfter(error, trouble, Date.now());
        await setTrouble(redis, receiver, trouble);
        // The fault may lie in this one message, so the others go first next time.
        await postpone(outlet, debt, trouble.retryAt + PASS_MS);
        return trouble.retryAt;
      }
    }
    return 0;
  }

  return async () => {
    const notBefore = await pass();
    await queues.remind(target, Math.max(notBefore, await nextDueAt(redis, receiver)));
  };
}
