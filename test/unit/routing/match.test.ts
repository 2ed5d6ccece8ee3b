import { expect, test } from 'vitest';
import { app, BASE, silence } from '../../support/on-call.ts';
import { HOUR, timeline } from '../../support/timeline.ts';

test.each([
  [{ severity: 'warning' }, { severity: 'critical' }],
  [{ reason: 'OutOf*' }, { reason: 'OutOfSync' }],
  [{ category: 'drift' }, { category: 'health' }],
  [{ cluster: 'default' }, { cluster: 'prod' }],
  [{ namespace: 'argocd' }, { namespace: 'shop' }],
  [{ name: ['x', 'sh*'] }, { name: 'sh' }],
  [{ kind: 'Application' }, { kind: 'Deployment' }],
  [{ project: 'billing-*' }, { project: 'default' }],
  [{ destination: 'https://east.example.com:443/' }, { destination: 'in-cluster' }],
  [{ destinationNamespace: 'shop' }, { destinationNamespace: 'argocd' }],
  [{ labels: { team: 'pay*' } }, { labels: { team: 'pay*', tier: '*' } }],
])('the matcher %j takes an issue that %j does not', (fitting, other) => {
  const destination = { server: 'https://east.example.com', namespace: 'shop' };
  const shop = app('shop', { sync: 'OutOfSync', project: 'billing-eu', destination, labels: { team: 'payments' } });
  const routes = [
    { match: other, to: 'lead' },
    { match: fitting, to: 'team' },
  ];
  expect(timeline({ ...BASE, routes }, [shop]).issues()[0].receivers).toEqual(['team']);
});

test.each([
  [{ name: ['!dev', '!staging'] }],
  [{ labels: { env: ['*', '!dev', '!st*'] } }],
  [{ destination: ['!https://dev.example.com:443/', '!https://staging.example.com'] }],
])('the route and the silence %j leave out all that they exclude', (match) => {
  const apps = (sync) =>
    ['dev', 'staging', 'prod'].map((name) =>
      app(name, { sync, labels: { env: name }, destination: { server: `https://${name}.example.com` } }),
    );
  const routed = timeline({ ...BASE, routes: [{ match, to: 'team' }, { to: 'lead' }] }, apps('OutOfSync'));
  expect(routed.issues().map(({ receivers }) => receivers)).toEqual([['lead'], ['lead'], ['team']]);

  const silenced = timeline(BASE, apps('Synced'));
  silence(silenced, match, HOUR);
  silenced.put(...apps('OutOfSync'));
  expect(silenced.told.map(({ issue }) => issue.subject.name)).toEqual(['dev', 'staging']);
});

test('a route takes the error condition that a later Argo CD adds, and a misspelt one is still refused', () => {
  const shop = app('shop', {
    sync: 'Unknown',
    status: { conditions: [{ type: 'SignatureError', message: 'unsigned' }] },
  });
  const routedBy = (reason) =>
    timeline(
      { ...BASE, rules: { UnknownError: { for: '0s' } }, routes: [{ match: { reason }, to: 'team' }, { to: 'lead' }] },
      [shop],
    );
  expect(routedBy('SignatureError').issue('SignatureError').receivers).toEqual(['team']);
  expect(() => routedBy('ComparisionError')).toThrow(/did you mean/);
  expect(() => routedBy('SyncError')).toThrow(/unknown reason/);
});
