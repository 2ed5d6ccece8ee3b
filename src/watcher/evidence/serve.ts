import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiServer } from '../../kube/connect.ts';
import { isInFuture } from '../../lib/time.ts';
import type { EvidenceAnswer, EvidenceRequest } from '../../model/evidence.ts';
import { repeat } from '../../runtime/runtime.ts';
import { openRedis } from '../../store/connection.ts';
import {
  answeredApps,
  nextRequest,
  readAnswer,
  replaceAnswer,
  storeAnswer,
  tidyEvidence,
} from '../../store/evidence.ts';
import { EVALUATE } from '../../store/queues.ts';
import type { HeldLease } from '../fact-writer.ts';
import { clusterReader, gather, type Reader } from './gather.ts';
import { createJq } from './jq.ts';
import { answerAfter, REREAD_EVERY, rereadAt } from './reread.ts';

/** 20 objects a second, with a burst of 50. */
const MS_PER_READ = 50;
const BURST = 50;
/** Reading again takes at most a quarter of that rate, so that new requests hardly wait. */
const MS_PER_REREAD = 4 * MS_PER_READ;
/** Also how soon a read that failed is tried again. */
const TIDY_EVERY = 30_000;
const RETRY_MS = 1000;

const unreachable: Reader = () => Promise.resolve({ unread: 'its cluster is not in the configuration' });

/** Reads the objects that the drift rule asks about. No failure here ends the watch, so it never rejects. */
export async function serveEvidence(held: HeldLease, apis: Map<string, ApiServer>, signal: AbortSignal): Promise<void> {
  const { lease } = held;
  const { config, redis, queues, log } = held.runtime;
  const failed = ({ message }: Error): void => log.debug({ cluster: lease.cluster, error: message }, 'evidence failed');
  const tidy = (): Promise<void> => tidyEvidence(redis, lease, config.evidence.enabled).catch(failed);
  if (!config.evidence.enabled) return tidy();

  const readers = new Map([...apis].map(([name, api]) => [name, clusterReader(api, signal)]));
  const jq = createJq();
  let nextReadAt = -Infinity;

  const read = (request: EvidenceRequest): ReturnType<typeof gather> =>
    gather(request, readers.get(request.destination) ?? unreachable, jq);

  async function waitForTurn({ resources }: EvidenceRequest): Promise<void> {
    nextReadAt = Math.max(nextReadAt, performance.now() - BURST * MS_PER_READ) + resources.length * MS_PER_READ;
    if (nextReadAt > performance.now()) await sleep(nextReadAt - performance.now(), undefined, { signal });
  }

  async function answer(request: EvidenceRequest): Promise<void> {
    const gathered = await read(request);
    if (signal.aborted) return;
    await storeAnswer(redis, lease, request.app, { ...gathered, answer: { ...gathered.answer, at: Date.now() } });
    await queues.enqueue(EVALUATE);
  }

  async function reread(app: string, stored: EvidenceAnswer, request: EvidenceRequest): Promise<void> {
    const gathered = await read(request);
    const next = gathered.isFinal ? answerAfter(stored, gathered.answer, Date.now()) : undefined;
    if (!next || signal.aborted) return;
    await replaceAnswer(redis, lease, app, stored, next);
    await queues.enqueue(EVALUATE);
  }

  async function rereadAll(): Promise<void> {
    await sleep(REREAD_EVERY, undefined, { signal });
    for (const app of await answeredApps(redis, lease.cluster)) {
      const stored = await readAnswer(redis, lease.cluster, app);
      if (!stored || (Date.now() < rereadAt(stored) && !isInFuture(stored.at ?? 0, Date.now()))) continue;
      const request = JSON.parse(stored.asked) as EvidenceRequest;
      await waitForTurn(request);
      // A slow cluster must not hold up the reads in the others.
      reread(app, stored, request).catch(failed);
      await sleep(request.resources.length * MS_PER_REREAD, undefined, { signal });
    }
  }

  async function takeRequests(): Promise<void> {
    const blocking = await openRedis(config.redis);
    const hangUp = (): void => blocking.disconnect();
    signal.addEventListener('abort', hangUp);
    try {
      while (!signal.aborted) {
        const request = await nextRequest(blocking, lease.cluster);
        if (!request) continue;
        await waitForTurn(request);
        answer(request).catch(failed);
      }
    } finally {
      signal.removeEventListener('abort', hangUp);
      hangUp();
    }
  }

  await Promise.all([
    repeat(TIDY_EVERY, signal, tidy),
    repeat(RETRY_MS, signal, () => takeRequests().catch(failed)),
    repeat(0, signal, () => rereadAll().catch(failed)),
  ]);
}
