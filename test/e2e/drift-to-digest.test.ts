import { expect, onTestFinished, test } from 'vitest';
import { startArgoCd } from '../../scripts/rig/argocd.ts';
import { startControlPlane, startMailpit } from '../support/cluster.ts';
import { runDriftbell } from '../support/driftbell.ts';
import { buttonsOf, startFakeSlack, textOf } from '../support/fake-slack.ts';
import { deployment } from '../support/objects.ts';
import { settled } from '../support/settled.ts';
import { eventually, waitFor } from '../support/wait.ts';

const KEY = 'default/drift/Application/argocd/shop';
const TIMER_MS = 5000;

test('a hand edit under real Argo CD is one Slack message, from alert to acknowledgement to recovery', async () => {
  const cluster = await startControlPlane();
  onTestFinished(cluster.close);
  const argocd = await startArgoCd(cluster);
  onTestFinished(argocd.close);
  const mailpit = await startMailpit();
  onTestFinished(mailpit.close);
  const slack = await startFakeSlack();
  onTestFinished(() => slack.stop());

  await argocd.addApplication('shop', [deployment('web')]);
  expect(await argocd.sync('shop')).toMatchObject({ phase: 'Succeeded' });
  await argocd.untilSyncStatus('shop', 'Synced');

  const driftbell = await runDriftbell({
    kubeconfig: cluster.kubeconfig,
    config: {
      argocd: { url: 'https://argocd.example.com' },
      slack: { token: slack.token, appToken: slack.appToken, apiUrl: slack.apiUrl },
      email: { url: mailpit.smtpUrl, from: 'driftbell@example.com' },
      // With no wait, any doubt about who manages `web` would be a second message.
      // With no kubelet, it never becomes healthy.
      rules: {
        OutOfSyncManual: { for: `${TIMER_MS}ms` },
        UnmanagedWorkload: { for: '0s' },
        ProgressingTooLong: { enabled: false },
      },
      resolveAfter: '1s',
      receivers: { chat: { slack: { channel: 'C0ALERTS' } }, mail: { email: { to: ['oncall@example.com'] } } },
      routes: [{ to: ['chat'] }],
      digests: [{ to: ['mail'], schedule: '*/10 * * * * *', timezone: 'Europe/Berlin' }],
    },
  });
  expect(await settled(driftbell.issues)).toEqual([]);

  const editedAt = Date.now();
  await cluster.kubectl('scale', 'deployment', 'web', '-n', 'shop', '--replicas', '5');
  const message = await waitFor('the alert', () => slack.messages[0]);
  expect(slack.callsTo('chat.postMessage')[0].at).toBeGreaterThanOrEqual(editedAt + TIMER_MS);
  expect(textOf(message)).toMatch(/shop has been out of sync for \d+s, and auto-sync is off/);
  expect(textOf(message)).toContain('Deployment shop/web');
  expect(textOf(message)).toContain('https://argocd.example.com/applications/argocd/shop');

  await waitFor('Socket Mode to connect', () => slack.sockets().length > 0);
  expect(await slack.click(message, { user: 'U024BE7LH' })).toMatchObject({ answered: true });
  await eventually(() => expect(textOf(message)).toContain('Taken by <@U024BE7LH>'));
  const [issue, ...others] = await settled(driftbell.issues);
  expect(others).toEqual([]);
  expect(issue).toMatchObject({ key: KEY, state: 'open', firstSeenExact: true, ack: { by: 'U024BE7LH' } });

  await argocd.sync('shop');
  await eventually(() => expect(textOf(message)).toMatch(/resolved/i));
  expect(buttonsOf(message)).toEqual([]);
  expect(await settled(() => driftbell.issues('--all'))).toMatchObject([
    { key: KEY, state: 'resolved', firstSeen: issue.firstSeen },
  ]);

  const digest = await waitFor('a digest that tells of the recovery', async () =>
    (await mailpit.messages()).find(({ text }) => text.includes('shop had been out of sync')),
  );
  expect(digest.to).toEqual(['oncall@example.com']);
  expect(digest.text).toContain('Europe/Berlin');
  expect(digest.html).toContain('shop had been out of sync');

  expect(await driftbell.stop()).toEqual({ code: 0, signal: null });
  expect(slack.messages).toEqual([message]);
  expect(driftbell.stderr()).not.toContain(slack.token);
});
