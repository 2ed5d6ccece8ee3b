import { sleep } from '../../scripts/rig/wait.ts';
import type { Delay } from '../delays.ts';
import type { Recipient } from '../webhooks.ts';
import type { App } from './fleet.ts';
import type { Fleet } from './start.ts';

const PATIENCE_MS = 30_000;

/** Fails one of `apps` every `everyMs`, until they or `goesOn` end, and times each until its team is told. */
export async function timeCriticals(
  fleet: Fleet,
  recipient: Recipient,
  apps: App[],
  everyMs: number,
  goesOn = (): boolean => true,
): Promise<Delay[]> {
  const from = performance.now();
  const failedAt = new Map<string, number>();
  const failures: Promise<void>[] = [];
  for (const [turn, app] of apps.entries()) {
    // The schedule does not wait for answers, or a stall would hide the delays that it causes.
    await sleep(Math.max(0, from + turn * everyMs - performance.now()));
    if (!goesOn()) break;
    failedAt.set(app.name, performance.now());
    failures.push(fleet.fail([app]));
  }
  await Promise.all(failures);
  return recipient.delays(failedAt, PATIENCE_MS);
}
