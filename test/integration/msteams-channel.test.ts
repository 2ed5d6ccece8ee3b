import { expect, test, type TestContext } from 'vitest';
import { checkUrl } from '../../src/channels/msteams/check.ts';
import { msteamsModule } from '../../src/channels/msteams/module.ts';
import { HOUR, MINUTE } from '../../src/lib/time.ts';
import { takeRateLimit } from '../../src/store/rate-limits.ts';
import { digestMessage, issueMessage, RECOVERED, sampleIssue, section } from '../support/channel-samples.ts';
import { startFakeTeams } from '../support/fake-msteams.ts';
import { simulateNotifier } from '../support/simulated-notifier.ts';

const argocdUrl = 'https://argocd.example.com';

async function startTeams({ onTestFinished }: TestContext) {
  const teams = await startFakeTeams();
  onTestFinished(() => teams.close());
  const open = (workflow = 'chat', connection?: string) =>
    msteamsModule.open(
      { url: teams.urlOf(workflow), connection },
      { receiver: workflow, section: undefined, argocdUrl },
    );
  return { teams, open };
}

async function setUp(context: TestContext, storm = {}) {
  const { teams } = await startTeams(context);
  return {
    ...(await simulateNotifier(context, teams.receiver(), { storm })),
    teams,
    titles: () => teams.cards.map(({ title }) => title),
  };
}

/** How many issues these cards tell of, singly or in a summary. */
const toldIn = (titles: string[], status: string) =>
  titles
    .filter((title) => title.startsWith(status))
    .reduce((sum, title) => sum + Number(/: (\d+) /.exec(title)?.[1] ?? 1), 0);

test('a card says what is wrong, where, and what to do', async (context) => {
  const { teams, open } = await startTeams(context);
  await (await open()).post(issueMessage());
  expect(teams.cards[0].lines).toEqual([
    'Warning: OutOfSyncManual · shop',
    expect.stringMatching(/^shop has been out of sync for .+, and auto-sync is off$/),
    'Where: Application argocd/shop in cluster prod',
    expect.stringMatching(/^Since: 2026-03-02 09:00/),
    'What to do: Review the diff, then sync or commit the change.',
    '• Deployment shop/web differs',
    'prod/drift/Application/argocd/shop',
  ]);
  expect(teams.cards[0].buttons).toEqual([{ title: 'Open in Argo CD', url: `${argocdUrl}/applications/argocd/shop` }]);
});

test('a Helm expression in an error is shown exactly as it was written', async (context) => {
  const { teams, open } = await startTeams(context);
  const details = ['at <.Values.db_host>: {{ .Values.db_host }} **[a](b)**'];
  await (await open()).post(issueMessage({ description: { ...sampleIssue().description, details } }));
  expect(teams.cards[0]).toMatchObject({ text: expect.stringContaining(details[0]), interpreted: [] });
});

test('a template and ten links are shown as text, within the size, and the key stays', async (context) => {
  const { teams, open } = await startTeams(context);
  const links = Array.from({ length: 10 }, (_, index) => ({
    text: `<at>${index}</at>`,
    url: `https://wiki.example.com/${index}`,
  }));
  const custom = {
    title: '{{DATE(2026-03-03T11:00:00Z)}}',
    body: `**first**\n\n${'日\n'.repeat(1200)}`,
    links,
    problem: 'A link failed',
  };
  await (await open()).post({ ...issueMessage(), custom });
  expect(teams.failedRuns).toEqual([]);
  const [{ lines, buttons, interpreted }] = teams.cards;
  expect(lines.slice(0, 3)).toEqual(['Warning: {\u2060{DATE(2026-03-03T11:00:00Z)}}', '**first**', '日']);
  expect(lines.slice(-2)).toEqual(['A link failed', sampleIssue().key]);
  expect(buttons.slice(1).map(({ url }) => url)).toEqual(links.map(({ url }) => url));
  expect(interpreted).toEqual([]);
});

test('a digest that is too large lists fewer issues, and its totals stay true', async (context) => {
  const { teams, open } = await startTeams(context);
  const description = { what: `${'日本'.repeat(100)} has been out of sync`, action: 'Sync it.' };
  const opened = section(Array(50).fill(sampleIssue({ description })), 5000);
  await (await open()).post(digestMessage({ opened, bySeverity: { critical: 0, warning: 5000, info: 0 } }));
  const [{ title, lines }] = teams.cards;
  const listed = lines.filter((line) => line.startsWith('Warning: 日本')).length;
  expect(title).toBe('Driftbell digest: 5000 open (5000 new)');
  expect(listed).toBeGreaterThan(5);
  expect(lines).toContain(`and ${5000 - listed} more`);
});

test('an issue gets a card when it opens, gets worse and ends, and none for an edit', async (context) => {
  const { set, run, teams, titles } = await setUp(context);
  teams.refuseNext(503);
  for (const changes of [
    {},
    { affected: 2 },
    { severity: 'critical' },
    { ...RECOVERED, resolution: 'deleted' },
  ] as const) {
    await set('shop', changes);
    await run(MINUTE);
  }
  expect(titles()).toEqual(
    ['Warning', 'Critical', 'Closed (deleted)'].map((status) => `${status}: OutOfSyncManual · shop`),
  );
  expect(teams.cards[1].lines[1]).toBe('Now critical');
});

test.for([
  ['5', 5],
  ['1000', 8],
] as const)('with storm.after %s, a storm and its end are summarised at once', async ([after, singly], context) => {
  const { set, run, teams, titles } = await setUp(context, { after });
  const names = Array.from({ length: 60 }, (_, index) => `app-${index}`);
  for (const name of names) await set(name);
  await run(15_000);
  expect(titles().slice(singly)).toEqual([`Warning: ${60 - singly} more issues`]);
  await set('ledger', { severity: 'critical' });
  await run();
  expect(titles().at(-1)).toBe('Critical: OutOfSyncManual · ledger');
  for (const name of names) await set(name, { ...RECOVERED, resolvedAt: Date.now() });
  await run(3 * MINUTE);
  expect(toldIn(titles(), 'Resolved')).toBe(60);
  expect(teams.failedRuns).toEqual([]);
});

test('a trickle below the storm limit but above the rate limit loses no card and builds no backlog', async (context) => {
  const { set, run, teams, titles } = await setUp(context);
  for (let count = 1; count <= 48; count++) {
    await set(`critical-${count}`, { severity: 'critical' });
    await set(`warning-${count}`);
    await run(15_000);
    // At most the last two minutes' issues are untold.
    for (const status of ['Critical', 'Warning']) expect(toldIn(titles(), status)).toBeGreaterThanOrEqual(count - 8);
  }
  await run(HOUR);
  expect([toldIn(titles(), 'Critical'), toldIn(titles(), 'Warning')]).toEqual([48, 48]);
  expect(teams.failedRuns).toEqual([]);
});

test('workflows on one connection share its rate limit, and others do not', async (context) => {
  const [{ open }, { redis }] = [await startTeams(context), await setUp(context)];
  const waitOf = async (workflow: string, connection?: string) =>
    takeRateLimit(redis, [], (await open(workflow, connection)).rateLimits!.post);
  for (let posted = 0; posted < 12; posted++) expect(await waitOf('payments', 'bot')).toBe(0);
  expect(await waitOf('search', 'bot')).toBeGreaterThan(0);
  expect(await waitOf('ledger')).toBe(0);
});

// `checkUrl` only reads the text of a URL, and connects to nothing.
test.each([
  ['https://example.webhook.office.com/webhookb2/id', 'warning', 'retired'],
  ['https://prod-00.example.logic.azure.com/workflows/id?sig=x', 'warning', 'retired'],
  ['https://example.environment.api.powerplatform.com/invoke?api-version=1', 'warning', 'no sig'],
  ['https://example.environment.api.powerplatform.com/invoke?api-version=1&sig=x', 'ok', 'no card was posted'],
])('doctor reads %s as %s', (url, status, detail) => {
  expect(checkUrl('chat', url)).toMatchObject({ status, detail: expect.stringContaining(detail) });
});
