// A mass failure on the real API server. Each product has a wave of its own, so nothing has to be mended in between.
import type { KubeClient } from '../../scripts/rig/kube-client.ts';
import { allPosted, delayAt, type Delay } from '../delays.ts';
import { applicationRef, indicesBelow, nameOf } from '../fleet.ts';
import { duration, figure, type Line } from '../report.ts';
import { CHANNELS } from '../slack.ts';
import type { Recipient } from '../webhooks.ts';

/** Waves 0 and 4 are left out, since they hold the Applications that are degraded already and the large ones. */
export const WAVES = { driftbell: '1', notifications: '2', prometheus: '3' };
const WRITERS = 8;
const PATIENCE_MS = 15_000;

/** Where a product is to send the failures of the Applications whose `wave` label this is. */
export type Wave = { url: string; wave: string };
/** `delays` count from the first write. */
export type WaveRun = { name: string; writeMs: number; delays: Delay[] };

/** A fifth of the fleet, spread evenly over the channels. */
export function waveOf(index: number): string {
  return String(Math.floor(index / CHANNELS.length) % 5);
}

/** Driftbell's settings for sending each failure at once, to one webhook for each channel. */
export function waveToWebhooks({ url, wave }: Wave) {
  return {
    rules: { HealthDegraded: { overrides: [{ match: { labels: { wave } }, for: '0s' }] } },
    receivers: Object.fromEntries(CHANNELS.map((channel) => [`hook-${channel}`, { webhook: { url } }])),
    routes: CHANNELS.map((channel) => ({
      match: { category: 'health', labels: { wave, channel } },
      to: `hook-${channel}`,
    })),
  };
}

export async function timeWave(
  api: KubeClient,
  recipient: Recipient,
  apps: number,
  wave: string,
): Promise<Omit<WaveRun, 'name'>> {
  const indices = indicesBelow(apps).filter((index) => waveOf(index) === wave);
  const left = indices.values();
  const from = performance.now();
  async function write(): Promise<void> {
    for (const index of left) await api.patch(applicationRef(index), { status: { health: { status: 'Degraded' } } });
  }
  await Promise.all(indicesBelow(WRITERS).map(write));
  const writeMs = performance.now() - from;
  const delays = await recipient.delays(new Map(indices.map((index) => [nameOf(index), from])), PATIENCE_MS);
  return { writeMs, delays };
}

/** The API server's time for the writes varies by more than the products differ, so the time after them decides. */
export function* waveLines([ours, ...peers]: WaveRun[]): Generator<Line> {
  const afterWrites = ({ delays, writeMs }: WaveRun): number => Math.max(0, delayAt(delays, 1).ms - writeMs);
  function text(run: WaveRun): string {
    const { delays } = run;
    const told = allPosted(delays) ? '' : ` (${figure(delays.filter(({ posted }) => posted).length)} told)`;
    return `${delayAt(delays, 1).text}, ${told && '>'}${duration(afterWrites(run))} after the last write${told}`;
  }
  const measure = `${figure(ours!.delays.length)} Applications fail as fast as the API server can write, until all are told`;
  if (peers.length === 0) yield { measure, ours: text(ours!) };
  for (const peer of peers) {
    yield {
      measure: peer === peers[0] ? measure : '… beside another peer',
      ours: text(ours!),
      beside: `${peer.name} ${text(peer)}`,
      target: 'sooner after the last write',
      met: allPosted(ours!.delays) && afterWrites(ours!) < afterWrites(peer),
    };
  }
}
