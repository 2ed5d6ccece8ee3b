import { copyFileSync, readFileSync, renameSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { test } from 'vitest';
import { run } from '../../../scripts/rig/process.ts';
import { startRedis } from '../../../scripts/rig/redis.ts';
import { startSentinelGroup } from '../../../scripts/rig/sentinel.ts';
import { factsTable, keys } from '../../../src/store/keys.ts';
import { runCli } from '../../support/driftbell.ts';
import { complaints, logged, role } from '../../support/operator.ts';
import { descendantsOf } from '../../support/processes.ts';
import { settled } from '../../support/settled.ts';
import { waitFor } from '../../support/wait.ts';
import { setStage } from './stage.ts';

async function refusal(redis: object) {
  const { code, stderr } = await runCli(['issues', '--config', 'c.yaml'], {
    files: { 'c.yaml': JSON.stringify({ redis }) },
  });
  return `${code} ${stderr}`;
}

test.concurrent('a standby takes over from a paused, a killed and a stopped watcher', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  await stage.addApp('shop', { sync: 'OutOfSync' });
  const [first] = await Promise.all([stage.run({}, role('watcher')), stage.run({}, role('worker'))]);
  const [second, third] = await Promise.all([stage.run({}, role('watcher')), stage.run({}, role('watcher'))]);
  const watchers = [first, second, third];
  const message = await stage.untilMessage('shop');
  const [{ firstSeen }] = await settled(stage.stored);

  /** Returns the watcher that takes over once the leader has been dealt with. */
  async function takeover(fault: () => unknown) {
    const from = Date.now();
    const termOf = (watcher: typeof first) => logged(watcher, 'watching').find(({ time }) => Date.parse(time) >= from);
    await fault();
    const next = await waitFor('a takeover', () => watchers.find(termOf));
    expect(Date.parse(termOf(next)!.time) - from).toBeLessThan(15_000);
    await waitFor('its list', next.isReady);
    return next;
  }

  // The paused leader is left with an event in its socket that is false by the time it can read it.
  const successor = await takeover(() => (first.pause(), stage.sync('shop').then(() => stage.drift('shop'))));
  const fact = () => stage.store.hget(keys.table(factsTable('default', 'Application')), `${stage.namespace}/shop`);
  const before = await fact();
  first.resume();
  await waitFor('the old leader to be refused', () => logged(first, 'stopped watching').length);
  await waitFor('it to stand by', first.isReady);
  expect(await fact()).toBe(before);
  expect(before).toContain('OutOfSync');

  const next = await takeover(successor.kill);
  const holder = () => stage.store.hget(keys.lease('default'), 'holder');
  const last = await holder();
  await takeover(async () => {
    await next.stop();
    expect(await holder(), 'a clean stop hands the lease back').not.toBe(last);
  });
  expect(await settled(stage.stored)).toMatchObject([{ firstSeen, state: 'open' }]);
  expect(message.versions).toHaveLength(1);
  await stage.sync('shop');
  await stage.untilMessage('shop', 'Resolved');
  expect(stage.slack.messages).toHaveLength(1);
});

test.concurrent('a fact that Redis loses across a quick reconnect is stored again', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  await stage.addApp('shop');
  await stage.run({}, role('watcher'));
  const table = keys.table(factsTable('default', 'Application'));
  // What a promoted replica looks like: the lease is there, and the last write is not.
  await stage.store.multi().del(table).client('KILL', 'TYPE', 'normal').exec();
  expect(await waitFor('the fact', () => stage.store.hlen(table))).toBe(1);
});

test.concurrent.for(['crash', 'planned'] as const)(
  'a %s failover behind Sentinel keeps the clock and the message',
  async (how, context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const group = stage.own(await startSentinelGroup({ password: 'hunter#2', sentinelPassword: 'hunter3' }));
    await stage.addApp('shop', { sync: 'OutOfSync' });
    const driftbell = await stage.run({ redis: group.config });
    await stage.untilMessage('shop');
    const [{ firstSeen }] = await settled(driftbell.issues);

    await group.failOver(how);
    await stage.addApp('cart', { sync: 'OutOfSync' });
    await stage.untilMessage('cart');
    expect(await driftbell.issues()).toContainEqual(
      expect.objectContaining({ key: stage.driftKey('shop'), firstSeen }),
    );
    await stage.sync('shop');
    await stage.untilMessage('shop', 'Resolved');
    expect(stage.headlines()).toEqual(['Resolved: OutOfSyncManual · shop', 'Warning: OutOfSyncManual · cart']);
    expect(driftbell.stderr()).not.toContain('hunter');
    if (how === 'crash') return;

    const { url, sentinel } = group.config;
    expect(await refusal({ url: `${url}x`, sentinel })).toMatch(/^2 .*No sentinel names a primary called "driftbellx"/);
    expect(await refusal({ url, sentinel: { ...sentinel, password: 'x' } })).toMatch(
      /^2 .*sentinels refused the login/,
    );
  },
);

test.concurrent(
  'TLS with a password works, behind Sentinel too, and an unknown certificate is refused',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const { url, port, caFile } = stage.own(await startRedis({ tls: true, password: 'hunter#2' }));
    await stage.addApp('shop', { sync: 'OutOfSync' });
    const driftbell = await stage.run({ redis: { url } }, { env: { NODE_EXTRA_CA_CERTS: caFile } });
    await stage.untilMessage('shop');
    await stage.sync('shop');
    await stage.untilMessage('shop', 'Resolved');
    expect(driftbell.stderr()).not.toContain('hunter');
    expect(await refusal({ url })).toMatch(/^2 driftbell: Cannot trust Redis at .*NODE_EXTRA_CA_CERTS\.\n$/);

    const settings = [`sentinel monitor main 127.0.0.1 ${port} 1`, 'tls-replication yes', `tls-ca-cert-file ${caFile}`];
    const sentinel = stage.own(await startRedis({ tls: true, sentinel: true, settings }));
    const redis = { url: 'rediss://:hunter%232@main', sentinel: { addresses: `127.0.0.1:${sentinel.port}` } };
    const files = {
      'c.yaml': JSON.stringify({ redis }),
      'ca.pem': [caFile, sentinel.caFile].map((file) => readFileSync(file, 'utf8')).join(''),
    };
    const env = { NODE_EXTRA_CA_CERTS: 'ca.pem' };
    const listed = await runCli(['issues', '--all', '--config', 'c.yaml'], { files, env });
    expect(listed).toMatchObject({ code: 0, stdout: expect.stringContaining(stage.driftKey('shop')) });
  },
);

test.concurrent.for(['valkey', 'redis'])(
  'an embedded %s works, and its snapshot restores as documented',
  async (kind, context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const env = kind === 'valkey' ? { PATH: resolve('.tools/valkey/bin') + delimiter + process.env.PATH } : {};
    await stage.addApp('shop', { sync: 'OutOfSync' });
    const driftbell = await stage.run({ redis: { dataDir: 'data' } }, { env });
    const commands = descendantsOf(driftbell.pid()).map(({ command }) => command);
    if (kind === 'valkey') expect(commands).toContainEqual(expect.stringMatching(/^\S*valkey-server/));
    await stage.untilMessage('shop');
    expect(await driftbell.cli('ack', stage.driftKey('shop'), '--by', 'dana')).toMatchObject({ code: 0 });
    await stage.untilMessage('shop', 'dana');

    const home = join(dirname(driftbell.configFile), 'data');
    await run('redis-cli', ['-s', 'redis.sock', '--rdb', 'driftbell.rdb'], { home });
    await driftbell.stop();
    renameSync(join(home, 'appendonlydir'), join(home, 'appendonlydir.old'));
    copyFileSync(join(home, 'driftbell.rdb'), join(home, 'appendonly.aof'));
    await stage.sync('shop');
    await driftbell.start();
    await stage.untilMessage('shop', 'Resolved');
    expect(await settled(() => driftbell.issues('--all'))).toMatchObject([{ state: 'resolved', ack: { by: 'dana' } }]);
    expect(stage.slack.messages).toHaveLength(1);
    expect(complaints(driftbell)).toEqual([]);
  },
);
