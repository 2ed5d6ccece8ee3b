import { test } from 'vitest';
import { freePort } from '../../scripts/rig/ports.ts';
import { DAY } from '../../src/lib/time.ts';
import { allowReading } from '../support/cluster.ts';
import { runCli } from '../support/driftbell.ts';
import { startFakeSlack } from '../support/fake-slack.ts';
import { shareControlPlane } from '../support/stage.ts';
import { waitFor } from '../support/wait.ts';

const setStage = shareControlPlane();

const runWith = (config: object, ...args: string[]) =>
  runCli(['--config', 'config.yaml', ...args], { files: { 'config.yaml': JSON.stringify(config) } });

test.concurrent('explain says why each receiver was told, or was not', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  stage.slack.fail({ channel: 'C0OTHER', error: 'not_in_channel' });
  await stage.addApp('shop', { sync: 'OutOfSync' });
  await stage.addApp('slow', { sync: 'OutOfSync', driftFor: '3h', reconciledAt: Date.now() + 30 * DAY });
  await stage.addApp('hidden', { sync: 'OutOfSync', annotations: { 'driftbell.io/ignore': 'true' } });
  const driftbell = await stage.run({
    receivers: { chat: { slack: { channel: 'C0ALERTS' } }, other: { slack: { channel: 'C0OTHER' } } },
    routes: [{ match: { severity: 'critical' }, to: 'console' }, { to: ['chat', 'other'] }],
  });
  await stage.untilMessage('shop');
  await waitFor('the refusal', () => stage.store.hexists('driftbell:trouble', 'other'));
  await driftbell.cli('ack', stage.driftKey('shop'), '--by', 'dana');

  const [told, pending, hidden, unknown, json, route] = await Promise.all([
    driftbell.cli('explain', stage.driftKey('shop')),
    driftbell.cli('explain', 'app/slow', '-n', stage.namespace),
    driftbell.cli('explain', 'applications.argoproj.io/hidden'),
    driftbell.cli('explain', 'Application/shop', '-n', 'elsewhere'),
    driftbell.cli('explain', 'Application/shop', '-o', 'json'),
    driftbell.cli('route', 'test', stage.driftKey('slow')),
  ]);
  for (const words of [
    'Auto-sync is off',
    'routes[1] (everything) sends it to chat, other',
    'UTC, posted',
    'dana acknowledged',
  ]) {
    expect(told.stdout).toContain(words);
  }
  expect(pending.stdout).toMatch(/No one has been told: it is still pending[^]*It opens in 2h/);
  expect(pending.stdout).toMatch(/Not checked\n.*slow in default:\s+its\s+reconciledAt/);
  expect(told.stdout).not.toContain('Not checked');
  expect(hidden.stdout).toMatch(/opted out[^]*No issue/);
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('no issue and no object') });
  expect(JSON.parse(json.stdout).issues[0].deliveries[1]).toMatchObject({
    receiver: 'other',
    next: expect.stringMatching(/^post is pending.*not_in_channel/),
    history: [{ did: 'failed' }],
  });
  expect(route.stdout).toContain('Receivers: chat, other');
});

test.concurrent('explain and route test name only the receivers that are told', async (context) => {
  const stage = await setStage(context);
  stage.slack.fail({ channel: 'C0GONE', error: 'is_archived' });
  await stage.addApp('shop', { sync: 'OutOfSync' });
  const [chat, broken] = ['C0ALERTS', 'C0GONE'].map((channel) => ({ slack: { channel } }));
  const driftbell = await stage.run({
    rules: { OutOfSyncManual: { for: '0s' }, DeliveryFailing: { for: '0s' } },
    receivers: { chat, twin: chat, broken },
    routes: [{ to: ['chat', 'twin', 'broken'] }],
  });

  for (const [subject, told] of [
    ['shop', ['chat', 'broken']],
    ['broken', ['chat']],
  ] as const) {
    const { key, receivers } = await stage.untilIssue(subject, 'open');
    const json = async (...args: string[]) => JSON.parse((await driftbell.cli(...args, key, '-o', 'json')).stdout);
    const [explained, tested] = await Promise.all([json('explain'), json('route', 'test')]);
    context.expect([receivers, explained.issues[0].route.receivers, tested.receivers]).toEqual([told, told, told]);
  }
});

test.concurrent('route test needs no server', async (context) => {
  const config = {
    receivers: { pay: { console: {} }, all: { console: {} } },
    routes: [
      { match: { severity: 'critical', labels: { team: 'pay*' } }, to: 'pay', continue: true },
      { match: { category: 'health' }, to: 'all' },
    ],
  };
  const receivers = async (...words) => {
    const { stdout, stderr } = await runWith(config, 'route', 'test', '-o', 'json', ...words);
    return stderr || JSON.parse(stdout).receivers;
  };
  context.expect(await receivers('reason=HealthDegraded', 'labels.team=payments')).toEqual(['pay', 'all']);
  context.expect(await receivers()).toEqual(['console']);
  context.expect(await receivers('reason=ReconcilePaused')).toEqual([]);
  context.expect(await receivers('severity=critcal')).toContain('did you mean "critical"');
});

test.concurrent('doctor passes a sound set-up, and sends nothing', async (context) => {
  const stage = await setStage(context);
  const { slack } = stage;
  const mail = await stage.startMail();
  await stage.store.config('SET', 'appendonly', 'yes');
  const config = {
    clusters: [{ kubeconfig: stage.cluster.writeKubeconfig() }],
    redis: { url: stage.redis.url },
    slack: { token: slack.token, appToken: slack.appToken, apiUrl: slack.apiUrl },
    email: { url: mail.smtpUrl, from: 'driftbell@example.com' },
    receivers: { chat: { slack: { channel: 'C0ALERTS' } }, hook: { webhook: { url: `${mail.webUrl}/hook` } } },
  };
  const { code, stdout } = await runWith(config, 'doctor');
  context.expect(stdout).toMatch(/\d\d checks: 0 failed, 0 warnings/);
  context.expect([code, slack.messages, await mail.messages()]).toEqual([0, [], []]);
});

test.concurrent('doctor names the cure for each fault, and no secret', async (context) => {
  const stage = await setStage(context);
  const slack = await startFakeSlack({ scopes: 'channels:history' });
  context.onTestFinished(() => slack.stop());
  slack.fail({ channel: 'C0OTHER', error: 'not_in_channel' });
  await allowReading(stage.cluster, 'bob', ['applications.argoproj.io']);
  await stage.store.config('SET', 'maxmemory-policy', 'allkeys-lru', 'appendonly', 'no', 'save', '');
  const closed = `127.0.0.1:${await freePort()}`;
  const config = {
    clusters: [{ kubeconfig: stage.cluster.writeKubeconfig({ user: 'bob' }) }, { name: 'lost', kubeconfig: 'missing' }],
    redis: { url: stage.redis.url },
    slack: { token: slack.token, appToken: 'xapp-hunter2', apiUrl: slack.apiUrl },
    email: { url: `smtp://me:hunter2@${closed}`, from: 'driftbell@example.com' },
    receivers: {
      chat: { slack: { channel: 'C0OTHER' } },
      pager: { alertmanager: { url: `http://me:hunter2@${closed}` } },
    },
  };
  const { code, stdout } = await runWith(config, 'doctor', '-o', 'json');
  const cures = JSON.parse(stdout).checks.flatMap(({ name, status, cure }) =>
    status === 'failed' ? [[name, cure]] : [],
  );
  const saying = (words: string) => context.expect.stringContaining(words);
  context.expect(Object.fromEntries(cures)).toMatchObject({
    'default: deployments.apps': saying('Grant get, list and watch on deployments.apps'),
    'lost: API server': saying('kubeconfig'),
    'Redis: eviction': saying('noeviction'),
    'Redis: persistence': saying('appendonly'),
    'Slack: scopes': saying('Reinstall'),
    'Slack: buttons': saying('Check the token'),
    'chat: Slack channel': saying('Invite the app'),
    SMTP: saying('email.url'),
    'pager: Alertmanager': saying('URL'),
  });
  context.expect(cures.map(([name]) => name).join()).not.toMatch(/applications|rollouts/);
  context.expect([code, stdout.includes('hunter2')]).toEqual([1, false]);
});
