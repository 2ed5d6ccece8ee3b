import { ReplyError, type Redis } from 'ioredis';

/** `givenUpAt` is the count of replica connections at the time when a wait last timed out. `next` is a wait
 * that has not begun, so it covers the writes of all who join it. */
type Link = { turn: Promise<unknown>; next?: Promise<void>; givenUpAt?: number };

/** A planned failover moves the clients about two seconds after it has cut the replica off. */
const WAIT_MS = 5000;
/** WAIT blocks the connection, which also renews the lease, so callers wait one at a time and in short slices. */
const SLICE_MS = 50;

const links = new WeakMap<Redis['stream'], Link>();

async function timesReplicasConnected(redis: Redis): Promise<number> {
  const counts = (await redis.info('stats')).matchAll(/^sync_(?:full|partial_ok):(\d+)/gm);
  return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
}

async function confirm(redis: Redis, link: Link, deadline: number, hasReplicas: boolean): Promise<void> {
  let connected = hasReplicas ? undefined : await timesReplicasConnected(redis);
  if (connected === 0) return;
  do {
    if ((await redis.wait(1, SLICE_MS)) > 0) return void (link.givenUpAt = undefined);
    connected ??= await timesReplicasConnected(redis);
  } while (link.givenUpAt !== connected && performance.now() < deadline);
  link.givenUpAt = connected;
}

/**
 * Call right after a write that people are about to be told of. Returns once a replica has it and all earlier writes,
 * so that a failover keeps it. A replica that stays down is waited for only once: a late alert is worse than a repeated
 * one. `hasReplicas` saves asking, for a caller that has just asked.
 */
export async function untilReplicated(redis: Redis, hasReplicas = false): Promise<void> {
  const { stream } = redis;
  const link = links.get(stream) ?? { turn: Promise.resolve() };
  links.set(stream, link);
  const deadline = performance.now() + WAIT_MS;
  const confirmed = (link.next ??= link.turn.then(() => {
    link.next = undefined;
    return confirm(redis, link, deadline, hasReplicas);
  }));
  link.turn = confirmed.catch(() => {});
  await confirmed.catch((error: unknown) => {
    // Some hosted services and ACLs refuse these commands. A primary that is demoted does too, and loses the write.
    if (!(error instanceof ReplyError) || /^UNBLOCKED|with replica instances/.test((error as Error).message))
      throw error;
  });
  if (redis.stream !== stream) throw new Error('lost Redis before a replica had the change');
}

/** Waits for a write that has just been sent, and then as `untilReplicated`. Without replicas that is one round trip. */
export async function replicated(redis: Redis, write: Promise<void>): Promise<void> {
  const [connected] = await Promise.all([timesReplicasConnected(redis).catch(() => undefined), write]);
  if (connected !== 0) await untilReplicated(redis, connected !== undefined);
}
