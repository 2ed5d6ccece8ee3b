import { test } from 'vitest';
import { startRedis } from '../../scripts/rig/redis.ts';
import { startSentinelGroup } from '../../scripts/rig/sentinel.ts';
import { runCli } from '../support/driftbell.ts';
import { shareControlPlane } from '../support/stage.ts';

const setStage = shareControlPlane();

async function refusal(redis: object) {
  const { code, stderr } = await runCli(['issues', '--config', 'c.yaml'], {
    files: { 'c.yaml': JSON.stringify({ redis }) },
  });
  return `${code} ${stderr}`;
}

test.concurrent.for(['crash', 'planned'] as const)(
  'a %s failover behind Sentinel keeps the clock and the message',
  async (how, context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const group = stage.own(await startSentinelGroup({ password: 'hunter#2', sentinelPassword: 'hunter3' }));
    await stage.addApp('shop', { sync: 'OutOfSync' });
    const driftbell = await stage.run({ redis: group.config });
    await stage.untilMessage('shop');
    const [{ firstSeen }] = await driftbell.issues();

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

test.concurrent('Redis works over TLS with a password, and an unknown certificate is refused', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const { url, caFile } = stage.own(await startRedis({ tls: true, password: 'hunter#2' }));
  await stage.addApp('shop', { sync: 'OutOfSync' });
  const driftbell = await stage.run({ redis: { url } }, { env: { NODE_EXTRA_CA_CERTS: caFile } });
  await stage.untilMessage('shop');
  await stage.sync('shop');
  await stage.untilMessage('shop', 'Resolved');
  expect(driftbell.stderr()).not.toContain('hunter');
  expect(await refusal({ url })).toMatch(/^2 driftbell: Cannot trust Redis at .*NODE_EXTRA_CA_CERTS\.\n$/);
});
