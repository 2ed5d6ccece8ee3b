import { test } from 'vitest';
import { textOf } from '../../support/fake-slack.ts';
import { application, deployment } from '../../support/objects.ts';
import { configOf, reload, scrape } from '../../support/operator.ts';
import { dumpStore } from '../../support/store-dump.ts';
import { eventually, waitFor } from '../../support/wait.ts';
import { setStage } from './stage.ts';

const SECRET = 'hunter2-canary';
const source = (targetRevision) => ({
  source: { repoURL: 'https://git.example.com/a.git', path: 'a', targetRevision },
});
const HEAD = { name: 'TracksHead', kind: 'Application', when: "object.spec.source.targetRevision == 'HEAD'" };
const FEW = { name: 'Few', kind: 'Deployment', when: "object.kind == 'Deployment' && object.spec.replicas + 1 < 3" };
const FAILS = { name: 'Fails', kind: 'Application', when: 'has(object.spec.info) && bool(object.spec.info[0].value)' };

test.concurrent('custom rules are told, clicked, counted and scanned, and follow each reload', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  const { slack, namespace } = stage;
  await stage.addApp('shop', { spec: source('HEAD') });
  await stage.addApp('cart', { spec: { ...source('main'), info: [{ name: 'key', value: SECRET }] } });
  await stage.api.create(deployment('web', { namespace }));
  const driftbell = await stage.run({
    slack: { token: slack.token, appToken: slack.appToken, apiUrl: slack.apiUrl },
    customRules: [{ ...HEAD, summary: 'tracks HEAD', action: 'Pin a tag.' }, FEW, FAILS],
  });
  const message = await stage.untilMessage('shop', 'shop tracks HEAD');
  await stage.untilMessage('web', 'Few');
  await waitFor('Socket Mode', () => slack.sockets().length > 0);
  await slack.click(message);
  await stage.untilMessage('shop', 'Taken by');
  const counted = Object.entries(await scrape(driftbell)).filter(([name, n]) => name.includes('"TracksHead"') && n > 0);
  expect(counted).toEqual([[expect.stringMatching(/^driftbell_.*severity="warning"/), 1]]);

  for (const { stdout } of await Promise.all(['issues', 'scan'].map((each) => driftbell.cli(each, '-o', 'json')))) {
    const { issues, notChecked } = JSON.parse(stdout);
    const custom = issues.filter(({ category }) => category === 'custom').map(({ reason }) => reason);
    expect(custom.sort()).toEqual(['Few', 'TracksHead']);
    expect(notChecked).toContainEqual(
      expect.objectContaining({ why: expect.stringContaining('the rule Fails failed') }),
    );
    expect(stdout).not.toContain(SECRET);
  }
  expect(JSON.stringify(await dumpStore(stage.store)) + driftbell.stderr()).not.toContain(SECRET);

  const config = configOf(driftbell);
  expect(await reload(driftbell, { ...config, customRules: [{ ...HEAD, when: 'object.spec.x = 1' }] })).toMatchObject({
    level: 'error',
    error: expect.stringMatching(/driftbell\.yaml:\d+: customRules\[0\]\.when: is not valid CEL at character 15/),
  });
  await stage.addApp('blog', { spec: source('HEAD') });
  await stage.untilMessage('blog', 'tracks HEAD');

  const { id, firstSeen } = await stage.untilIssue('shop', 'open');
  await reload(driftbell, { ...config, customRules: [{ ...HEAD, when: "object.spec.source.targetRevision != 'v1'" }] });
  await stage.untilMessage('cart', 'TracksHead');
  await stage.api.patch(application('blog', { namespace }), { spec: source('v1') });
  await eventually(() =>
    expect(stage.headlines()).toEqual([
      'Closed (no longer checked): Few · web',
      'Resolved: TracksHead · blog',
      'Warning: TracksHead · cart',
      'Warning: TracksHead · shop',
    ]),
  );
  expect(await stage.untilIssue('shop', 'open')).toMatchObject({ id, firstSeen });
  expect(textOf(message)).toContain('Taken by');
});

test.concurrent('a maintenance window and a later silence are listed and explained', async (context) => {
  const { expect } = context;
  const stage = await setStage(context);
  await stage.addApp('shop', { spec: source('HEAD') });
  const always = { match: { reason: 'TracksHead' }, schedule: '0 * * * *', duration: '2h', timezone: 'Europe/Berlin' };
  const driftbell = await stage.run({ customRules: [HEAD], maintenance: [always] });
  const { key } = await stage.untilIssue('shop', 'open');

  const add = ['silence', 'add', 'reason=TracksHead', '--for', '2h', '--comment', 'move', '--start'];
  const [added, past, issues, explained] = await Promise.all([
    driftbell.cli(...add, '2099-03-02T22:00+01:00'),
    driftbell.cli(...add, '2020-03-02T22:00Z'),
    driftbell.cli('issues'),
    driftbell.cli('explain', key),
  ]);
  expect(added.stdout).toContain('holds from 2099-03-02 21:00 UTC until 2099-03-02 23:00 UTC');
  expect(past).toMatchObject({ code: 2, stderr: expect.stringContaining('would have ended') });
  expect(issues.stdout).toContain('silenced by maintenance[0]');
  expect(explained.stdout.replace(/\s+/g, ' ')).toContain(
    'maintenance[0] ("0 * * * *" in Europe/Berlin, for 2h) holds',
  );
  expect(JSON.parse((await driftbell.cli('silence', 'list', '-o', 'json')).stdout).silences).toMatchObject([
    { id: 'maintenance[0]', schedule: '0 * * * *' },
    { comment: 'move', start: '2099-03-02T21:00:00.000Z' },
  ]);
  expect(stage.slack.messages).toEqual([]);

  await reload(driftbell, { ...configOf(driftbell), maintenance: [] });
  await stage.untilMessage('shop', 'TracksHead');
});
