import type { Child } from '../scripts/rig/process.ts';
import { sleep } from '../scripts/rig/wait.ts';

const WAIT_MS = 300_000;
const LOOK_EVERY_MS = 20;
const SAY_EVERY_MS = 20_000;

/** Tells what there is in place of what is waited for. */
export type Seen = () => string | Promise<string>;

/** Looks often enough to time what it waits for, and says so if that is long. Gives up at once if one of `children` ends. */
export async function until(what: string, children: Child[], look: () => unknown, seen?: Seen): Promise<void> {
  const deadline = performance.now() + WAIT_MS;
  let sayAt = performance.now() + SAY_EVERY_MS;
  const state = async (): Promise<string> => `until ${what}${seen ? `: ${await seen()}` : ''}`;
  while (!(await look())) {
    const ended = children.find((child) => !child.running());
    if (ended) throw new Error(`${ended.name} ended before ${what}:\n${ended.stderr().slice(-3000)}`);
    if (performance.now() > deadline) throw new Error(`Gave up waiting ${await state()}`);
    if (performance.now() > sayAt) {
      console.error(`  Still waiting ${await state()}`);
      sayAt = performance.now() + SAY_EVERY_MS;
    }
    await sleep(LOOK_EVERY_MS);
  }
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const from = performance.now();
  await work();
  return performance.now() - from;
}
