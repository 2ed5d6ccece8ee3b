import { startRedis, type RedisServer } from './redis.ts';
import { waitFor } from './wait.ts';

export type SentinelGroup = {
  /** The `redis` section of a Driftbell config. */
  config: { url: string; sentinel: { addresses: string[]; password?: string } };
  /** Both data servers, whichever leads. */
  servers: RedisServer[];
  sentinels: RedisServer[];
  /** The server that the sentinels name as the primary. */
  primary: () => Promise<RedisServer>;
  /**
   * Returns once the replica has been promoted. `crash` kills the primary, and then starts it again to become the
   * replica. `planned` leaves it running, and it takes writes that are then lost until the sentinels demote it.
   */
  failOver: (how?: 'crash' | 'planned') => Promise<void>;
  /** What `failOver` waits for before it strikes. */
  untilReplicaIsReady: () => Promise<unknown>;
  close: () => Promise<void>;
};

const NAME = 'driftbell';
const LONG_WAIT = { timeout: 90_000 };

/** A primary, a replica and three sentinels, all on loopback. */
export async function startSentinelGroup(
  passwords: { password?: string; sentinelPassword?: string } = {},
): Promise<SentinelGroup> {
  const { password, sentinelPassword } = passwords;
  const settings = ['repl-diskless-sync-delay 0', ...(password ? [`masterauth ${JSON.stringify(password)}`] : [])];
  const first = await startRedis({ password, settings });
  const servers = [first, await startRedis({ password, settings: [...settings, `replicaof 127.0.0.1 ${first.port}`] })];
  // A sentinel asks the primary for its replicas at once, and then only every ten seconds.
  await waitFor(
    'the replica',
    async () => (await first.cli('info', 'replication')).includes('state=online'),
    LONG_WAIT,
  );
  const monitor = [
    `sentinel monitor ${NAME} 127.0.0.1 ${first.port} 2`,
    `sentinel down-after-milliseconds ${NAME} 2000`,
    `sentinel failover-timeout ${NAME} 4000`,
    ...(password ? [`sentinel auth-pass ${NAME} ${JSON.stringify(password)}`] : []),
  ];
  const sentinels = await Promise.all(
    [1, 2, 3].map(() => startRedis({ sentinel: true, password: sentinelPassword, settings: monitor })),
  );
  const ask = (...command: string[]): Promise<string[]> =>
    Promise.all(sentinels.map((sentinel) => sentinel.cli('sentinel', ...command, NAME)));

  function primary(): Promise<RedisServer> {
    const agreed = async (): Promise<RedisServer | undefined> => {
      const answers = await ask('get-master-addr-by-name');
      return servers.find(({ port }) => answers.every((answer) => answer.endsWith(`\n${port}`)));
    };
    return waitFor('the sentinels to agree on a primary', agreed, LONG_WAIT);
  }

  async function canFailOver(): Promise<boolean> {
    const [replicas, primaries] = await Promise.all([ask('replicas'), ask('master')]);
    return (
      replicas.every((text) => text.includes('flags\nslave\n') && text.includes('master-link-status\nok')) &&
      primaries.every((text) => text.includes('flags\nmaster\n') && text.includes('num-other-sentinels\n2'))
    );
  }

  const untilReplicaIsReady = (): Promise<unknown> => waitFor('a replica that can be promoted', canFailOver, LONG_WAIT);

  return {
    config: {
      url: `redis://${password ? `:${encodeURIComponent(password)}@` : ''}${NAME}`,
      sentinel: { addresses: sentinels.map(({ port }) => `127.0.0.1:${port}`), password: sentinelPassword },
    },
    servers,
    sentinels,
    primary,
    untilReplicaIsReady,
    async failOver(how = 'crash') {
      await untilReplicaIsReady();
      const old = await primary();
      await (how === 'crash' ? old.stop() : sentinels[0]?.cli('sentinel', 'failover', NAME));
      await waitFor('the promotion', async () => (await primary()) !== old, LONG_WAIT);
      await old.start();
    },
    async close() {
      await Promise.all([...sentinels, ...servers].map((server) => server.close()));
    },
  };
}
