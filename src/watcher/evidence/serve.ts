import { setTimeout as sleep } from 'node:timers/promises';
import type { Jq } from '../../diff/ignore.ts';
import type { ApiServer } from '../../kube/connect.ts';
import { isInFuture } from '../../lib/time.ts';
import type { EvidenceAnswer, EvidenceRequest } from '../../model/evidence.ts';
import { repeat } from '../../runtime/runtime.ts';
import {
  answeredApps,
  readAnswer,
  readRequest,
  replaceAnswer,
  storeAnswer,
  tidyEvidence,
} from '../../store/evidence.ts';
import { EVALUATE } from '../../store/queues.ts';
import { argocdApi } from '../argocd/client.ts';
import type { FactWriter, HeldLease } from '../fact-writer.ts';
import { createDiffs, sharesArgoCd, type Diffs } from './diffs.ts';
import { clusterReader, gather, unreachable, type Gathered } from './gather.ts';
import { createJq } from './jq.ts';
import type { RequestListener } from './requests.ts';
import { answerAfter, REREAD_EVERY, rereadAt } from './reread.ts';

/** 20 objects a second, with a burst of 50. */
const MS_PER_READ = 50;
const BURST = 50;
/** Reading again takes at most a quarter of that rate, so that new requests hardly wait. */
const MS_PER_REREAD = 4 * MS_PER_READ;
/** Also how soon a read that failed is tried again. */
const TIDY_EVERY = 30_000;

/** Undefined without an Argo CD token. */
function diffsFor({ runtime, lease }: HeldLease, jq: Jq, signal: AbortSignal): Diffs | undefined {
  const { clusters } = runtime.config;
  const cluster = clusters.find(({ name }) => name === lease.cluster);
  const api = argocdApi(cluster?.argocd, signal);
  return cluster && api && createDiffs(api, jq, sharesArgoCd(cluster, clusters));
}

/** Reads the objects that the drift rule asks about. No failure here ends the watch, so it never rejects. */
export async function serveEvidence(
  held: HeldLease,
  writer: FactWriter,
  { apis, listenForRequests }: { apis: Map<string, ApiServer>; listenForRequests: RequestListener },
  signal: AbortSignal,
): Promise<void> {
  const { lease } = held;
  const { config, redis, queues, log } = held.runtime;
  const failed = ({ message }: Error): void => log.debug({ cluster: lease.cluster, error: message }, 'evidence failed');
  const tidy = (): Promise<void> => tidyEvidence(redis, lease, config.evidence.enabled).catch(failed);
  if (!config.evidence.enabled) return tidy();

  const readers = new Map<string, ReturnType<typeof clusterReader>>();
  const jq = createJq();
  const diffs = diffsFor(held, jq, signal);
  let nextReadAt = -Infinity;

  /** The Applications whose requests wait for their turn. If they are lost, the next tidying queues them again. */
  const waiting = new Set<string>();
  let lastTurn = Promise.resolve();

  function read(request: EvidenceRequest): ReturnType<typeof gather> {
    const { destination } = request;
    const api = apis.get(destination);
    if (api && !readers.has(destination)) readers.set(destination, clusterReader(api, signal));
    return gather(request, readers.get(destination) ?? unreachable, jq);
  }

  async function waitForTurn({ resources }: EvidenceRequest): Promise<void> {
    nextReadAt = Math.max(nextReadAt, performance.now() - BURST * MS_PER_READ) + resources.length * MS_PER_READ;
    if (nextReadAt > performance.now()) await sleep(nextReadAt - performance.now(), undefined, { signal });
  }

  /** Says whether Argo CD was asked. */
  async function updateDiffs(request: EvidenceRequest, gathered: Gathered): Promise<boolean> {
    if (!(await diffs?.update(request, gathered)) || signal.aborted) return false;
    await writer.reportNoDiffs(diffs?.failures() ?? []);
    return true;
  }

  async function answer(request: EvidenceRequest): Promise<void> {
    const gathered = await read(request);
    if (signal.aborted) return;
    const first = { ...(diffs?.addTo(request, gathered) ?? gathered.answer), at: Date.now() };
    await storeAnswer(redis, lease, request.app, { ...gathered, answer: first });
    await queues.enqueue(EVALUATE);
    // An alert may be waiting for that answer, so Argo CD is asked only now.
    if (!(await updateDiffs(request, gathered))) return;
    await replaceAnswer(redis, lease, request.app, first, { ...first, ...diffs?.addTo(request, gathered) });
    await queues.enqueue(EVALUATE);
  }

  async function reread(app: string, stored: EvidenceAnswer, request: EvidenceRequest): Promise<void> {
    const gathered = await read(request);
    if (!gathered.isFinal) return;
    await updateDiffs(request, gathered);
    const next = answerAfter(stored, diffs?.addTo(request, gathered) ?? gathered.answer, Date.now());
    if (!next || signal.aborted) return;
    await replaceAnswer(redis, lease, app, stored, next);
    await queues.enqueue(EVALUATE);
  }

  async function rereadAll(): Promise<void> {
    await sleep(REREAD_EVERY, undefined, { signal });
    const apps = await answeredApps(redis, lease.cluster);
    diffs?.keepOnly(apps);
    await writer.reportNoDiffs(diffs?.failures() ?? []);
    for (const app of apps) {
      const stored = await readAnswer(redis, lease.cluster, app);
      if (!stored || (Date.now() < rereadAt(stored) && !isInFuture(stored.at ?? 0, Date.now()))) continue;
      const request = JSON.parse(stored.asked) as EvidenceRequest;
      await waitForTurn(request);
      // A slow cluster must not hold up the reads in the others.
      reread(app, stored, request).catch(failed);
      await sleep((request.resources.length + (request.unread?.length ?? 0)) * MS_PER_REREAD, undefined, { signal });
    }
  }

  async function beginAnswer(app: string): Promise<void> {
    waiting.delete(app);
    const request = signal.aborted ? undefined : await readRequest(redis, lease.cluster, app);
    if (!request) return;
    await waitForTurn(request);
    answer(request).catch(failed);
  }

  function onAsked(app: string): void {
    if (waiting.has(app)) return;
    waiting.add(app);
    lastTurn = lastTurn.then(() => beginAnswer(app)).catch(failed);
  }

  listenForRequests(lease.cluster, onAsked, signal);
  await Promise.all([repeat(TIDY_EVERY, signal, tidy), repeat(0, signal, () => rereadAll().catch(failed))]);
}
