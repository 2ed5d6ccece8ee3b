import { test } from 'vitest';
import { keys } from '../../../src/store/keys.ts';
import { startFakePagerDuty } from '../../support/fake-pagerduty.ts';
import { startHookServer } from '../../support/hook-server.ts';
import { role } from '../../support/operator.ts';
import { waitFor } from '../../support/wait.ts';
import { setStage } from './stage.ts';

test.concurrent(
  'with no watcher for 30 clusters, Slack, a webhook and PagerDuty are each told once',
  async (context) => {
    const { expect } = context;
    const stage = await setStage(context);
    const [hooks, pagerduty] = [stage.own(await startHookServer()), stage.own(await startFakePagerDuty())];
    const clusters = Array.from({ length: 30 }, (_, index) => ({ name: `c${index}`, namespaces: [stage.namespace] }));
    const receivers = {
      chat: { slack: { channel: 'C0ALERTS' } },
      hook: { webhook: { url: hooks.url } },
      pager: pagerduty.receiver(),
    };
    const names = Object.keys(receivers);
    const token = 'a'.repeat(64);
    const web = { tokens: [{ name: 'oncall', token, role: 'viewer' }] };
    const driftbell = await stage.run(
      { clusters, receivers, web, routes: [{ to: names }], rules: { WatchBlind: { for: '0s' } } },
      role('worker'),
    );
    await waitFor(
      'all to be open and sent',
      async () => {
        const open = (await stage.stored()).filter(({ state }) => state === 'open');
        const isSent = (await stage.store.exists(names.map(keys.pending))) === 0;
        return open.length >= clusters.length && isSent && pagerduty.incidents.length > 0;
      },
      { timeout: 90_000 },
    );
    expect({
      slack: stage.headlines(),
      opened: hooks.requests.filter(({ body }) => body.event === 'opened').length,
      incidents: pagerduty.incidents.length,
    }).toEqual({ slack: ['Critical: WatchBlind · clusters'], opened: 1, incidents: 1 });
    expect(pagerduty.incidents[0].payload.summary).toContain('unable to watch 30 clusters');

    const page = await (await fetch(driftbell.url, { headers: { authorization: `Bearer ${token}` } })).text();
    expect(page).toContain('unable to watch 30 clusters');
    expect(page).not.toContain('<span>cluster</span>');
  },
);
