import type { KubeClient } from '../../scripts/rig/kube-client.ts';
import { sleep } from '../../scripts/rig/wait.ts';
import type { FakeSlack } from '../../test/support/fake-slack.ts';
import type { Delay } from '../delays.ts';
import { applicationRef, indicesBelow, isDegraded, isLarge, nameOf } from '../fleet.ts';

const WARM_UPS = 10;
const FLIPS = 100;
/** Under the 5 writes a second that argocd-notifications allows itself, and out of step with a scrape each second. */
const EVERY_MS = 260;
const LAST_POST_PATIENCE_MS = 5000;
/** Spreads the flips over the fleet, and takes the channels in turn. */
const STRIDE = 101;

function chosen(apps: number): number[] {
  const order = new Set([...indicesBelow(apps).map((turn) => (turn * STRIDE) % apps), ...indicesBelow(apps)]);
  return [...order].filter((index) => !isLarge(index) && !isDegraded(index)).slice(0, WARM_UPS + FLIPS);
}

function postTimes(slack: FakeSlack): Map<string | undefined, number> {
  const posts = slack.callsTo('chat.postMessage').filter(({ outcome }) => outcome === 'ok');
  return new Map(posts.toReversed().map(({ args, at }) => [/app-\d{5}/.exec(JSON.stringify(args))?.[0], at]));
}

async function flip(api: KubeClient, slack: FakeSlack, indices: number[], timeoutMs: number): Promise<Delay[]> {
  const sentAt = await Promise.all(
    indices.map(async (index, turn) => {
      await sleep(turn * EVERY_MS);
      const at = Date.now();
      await api.patch(applicationRef(index), { status: { sync: { status: 'OutOfSync' } } });
      return at;
    }),
  );
  const deadline = Date.now() + timeoutMs;
  let posts = postTimes(slack);
  while (Date.now() < deadline && !indices.every((index) => posts.has(nameOf(index)))) {
    await sleep(200);
    posts = postTimes(slack);
  }
  return indices.map((index, turn) => {
    const at = posts.get(nameOf(index));
    return { ms: (at ?? Date.now()) - sentAt[turn]!, posted: at !== undefined };
  });
}

/** From each patch to its post. The first few are not counted: they wait for the product's first pass over the fleet. */
export async function timeFlips(api: KubeClient, slack: FakeSlack, apps: number): Promise<Delay[]> {
  const indices = chosen(apps);
  await flip(api, slack, indices.slice(0, WARM_UPS), 10_000 + 3 * apps);
  const delays = await flip(api, slack, indices.slice(WARM_UPS), LAST_POST_PATIENCE_MS);
  const refused = slack.calls.find(({ outcome }) => outcome !== 'ok' && outcome !== 'ratelimited');
  if (refused) throw new Error(`The fake Slack refused ${refused.method}: ${refused.outcome}`);
  return delays;
}

/** Also drops the annotation in which argocd-notifications remembers a post. */
export async function undoFlips(api: KubeClient, apps: number): Promise<void> {
  const patch = { metadata: { annotations: null }, status: { sync: { status: 'Synced' } } };
  await Promise.all(chosen(apps).map((index) => api.patch(applicationRef(index), patch)));
}
