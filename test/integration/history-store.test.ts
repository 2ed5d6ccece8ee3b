import { randomBytes } from 'node:crypto';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { findOccurrence, historyPages, listHistory } from '../../src/app/history.ts';
import { buildReport } from '../../src/app/report.ts';
import { ConfigFile } from '../../src/config/schema.ts';
import { DAY, MINUTE } from '../../src/lib/time.ts';
import { createHistoryKeeper } from '../../src/service/history.ts';
import { storedIssue } from '../../src/store/encoding.ts';
import { recordRefOf } from '../../src/store/history-encoding.ts';
import { addToHistory } from '../../src/store/history.ts';
import { commitChanges } from '../../src/store/issues.ts';
import { keys } from '../../src/store/keys.ts';
import { startRedis } from '../support/cluster.ts';
import { endedIssue } from '../support/history.ts';

let redis: Redis;
let server: Awaited<ReturnType<typeof startRedis>>;
beforeAll(async () => void (redis = new Redis((server = await startRedis()).url)));
beforeEach(async () => {
  await redis.flushall();
});
afterAll(() => (redis.disconnect(), server.close()));

const NOW = Date.now();
const HISTORY_KEYS = [keys.historyIndex, keys.historyRecords, keys.historyState];

function service(history = {}) {
  const app: any = { redis, config: ConfigFile.parse({ history }) };
  const keeper = createHistoryKeeper({ ...app, log: pino({ level: 'silent' }), signal: new AbortController().signal });
  const filter = (more) => ({ match: {}, since: NOW - 90 * DAY, until: Date.now(), ...more });
  return {
    app,
    filter,
    tidy: () => keeper.run(undefined),
    page: (more = {}) => listHistory(app, filter({ limit: 1000, ...more })),
    report: (more = {}) => buildReport(app, filter({ by: 'team', ...more })),
  };
}

const namesIn = ({ occurrences }) => occurrences.map(({ subject }) => subject.name);
const causesIn = ({ gaps }) => gaps.map(({ cause }) => cause);
const many = (count, endOf, more = (_index) => ({})) =>
  Array.from({ length: count }, (_, index) => endedIssue(`app-${index}`, endOf(index), more(index)));
const asOpen = (ended) => ({ ...ended, state: 'open', resolvedAt: undefined, resolution: undefined });
const open = (ended) => commitChanges(redis, [{ key: ended.key, live: asOpen(ended) }]);
const end = (ended) => commitChanges(redis, [{ key: ended.key, before: asOpen(ended), ended }]);

test('an occurrence is stored whole with its end, and not at all if that is refused', async () => {
  const { app, page, tidy } = service();
  await tidy();
  const issue = endedIssue('shop', NOW, { timeline: [{ at: NOW - MINUTE, what: 'acknowledged', by: 'Zoë\n\ud800' }] });
  expect(await end(issue)).toBe(false);
  expect(await findOccurrence(app, issue.id)).toBeUndefined();
  await open(issue);
  expect(await findOccurrence(app, issue.id)).toMatchObject({ state: 'open' });
  await end(issue);
  const sizeOf = () => redis.hstrlen(keys.historyRecords, recordRefOf(issue.id));
  const [plain, bytes] = [await sizeOf(), Number(await redis.hget(keys.historyState, 'bytes'))];
  expect((await page()).occurrences).toEqual([issue]);
  await tidy();
  expect(await sizeOf()).toBeLessThan(plain / 2);
  expect(await redis.hmget(keys.historyState, 'count', 'bytes')).toEqual(['1', `${bytes - plain + (await sizeOf())}`]);
  await redis.del(keys.resolved, keys.resolvedAt);
  expect((await page()).occurrences).toEqual([issue]);
  expect(await findOccurrence(app, issue.id)).toEqual(issue);
});

test('pages list each occurrence once, though many ended at one time and others end between the pages', async () => {
  const { app, filter, page, report } = service();
  const ended = many(1100, () => NOW - DAY);
  await addToHistory(redis, ended);
  const live = ['a', 'b', 'c', 'd'].map((name, index) => endedIssue(name, NOW - index));
  for (const issue of live) await open(issue);

  let last = await page({ limit: 2 });
  expect(namesIn(last)).toEqual(['a', 'b']);
  const names = namesIn(last);
  for (const issue of [live[0], live[3]]) await end({ ...issue, resolvedAt: last.now + 1 });
  while (last.next) names.push(...namesIn((last = await page({ limit: 400, cursor: last.next }))));
  expect(names.slice(0, 4)).toEqual(['a', 'b', 'c', 'd']);
  expect(names.toSorted()).toEqual(namesIn({ occurrences: [...live, ...ended] }).toSorted());

  const streamed: string[] = [];
  for await (const each of historyPages(app, filter({}))) streamed.push(...namesIn(each));
  expect(streamed.toSorted()).toEqual(names.toSorted());
  expect((await report()).total.occurrences).toBe(1104);
  await expect(page({ cursor: 'page-2' })).rejects.toThrow('cursor');
});

test('a match, a range and an outcome each narrow the history', async () => {
  const { page, report } = service();
  const labelled = (index) => ({
    routingLabels: { team: `team-${index % 2}`, labels: index % 3 ? undefined : { env: 'prod' } },
    resolution: index === 4 ? 'deleted' : 'recovered',
  });
  await addToHistory(
    redis,
    many(6, (index) => NOW - index * DAY, labelled),
  );
  const names = async (more) => namesIn(await page(more)).join(' ');
  expect(await names({ match: { team: ['*-1'] } })).toBe('app-1 app-3 app-5');
  expect(await names({ match: { labels: { env: ['prod'] } } })).toBe('app-0 app-3');
  expect(await names({ match: { selector: ['env=prod'] } })).toBe('app-0 app-3');
  expect(await names({ match: { selector: ['!env'] } })).toBe('app-1 app-2 app-4 app-5');
  expect(await names({ outcome: 'closed' })).toBe('app-4');
  expect(await names({ since: NOW - 2 * DAY, until: NOW - DAY - MINUTE })).toBe('app-1 app-2');
  expect((await report()).groups).toMatchObject([
    { name: 'team-0', fixed: 2, closed: 1 },
    { name: 'team-1', fixed: 3, timeToFix: { median: 30 * MINUTE } },
  ]);
});

test('what is older than history.keep goes, and a range that reaches it says so', async () => {
  const { page, tidy } = service({ keep: '30d' });
  await addToHistory(
    redis,
    many(300, (index) => NOW - (index < 2 ? 29 : 31) * DAY),
  );
  await tidy();
  expect(await redis.hlen(keys.historyRecords)).toBe(2);
  expect(causesIn(await page())).toEqual(['keep']);
  expect(causesIn(await page({ since: NOW - 29.5 * DAY }))).toEqual([]);
});

test('past its bound the oldest go for good, and only a range that they were in says so', async () => {
  const issues = many(600, (index) => NOW - index * MINUTE);
  for (const issue of issues.slice(-3)) await open(issue).then(() => end(issue));
  await addToHistory(redis, issues);
  const { page, report, tidy } = service({ maxMegabytes: '0.25' });
  await tidy();
  const sizes = await Promise.all(HISTORY_KEYS.map((key) => redis.memory('USAGE', key, 'SAMPLES', 0)));
  expect(sizes.reduce((sum, size) => sum! + size!)! / 250_000).toBeCloseTo(1, 0.5);

  // Another worker, with room to spare, must not carry them over again.
  await service().tidy();
  const kept = namesIn(await page());
  expect(kept).toEqual(namesIn({ occurrences: issues.slice(0, kept.length) }));
  const before = issues[kept.length].resolvedAt;
  expect((await report()).gaps).toEqual([{ cause: 'size', before }]);
  expect((await page({ since: before + 1 })).gaps).toEqual([]);
});

test('a history that has filled Redis is cut to half of its maxmemory', async ({ onTestFinished }) => {
  const large = () => ({ description: { what: '', action: '', details: [randomBytes(100_000).toString('base64')] } });
  for (const issue of many(140, (index) => NOW - index, large)) await addToHistory(redis, [issue]);
  await redis.config('SET', 'maxmemory', 14_000_000);
  onTestFinished(async () => {
    await redis.config('SET', 'maxmemory', 0);
  });
  await expect(redis.set('probe', '')).rejects.toThrow('OOM');
  const { report, tidy } = service();
  await tidy();
  expect(causesIn(await report())).toEqual(['size']);
  expect(Number(await redis.hget(keys.historyState, 'bytes')) / 7_000_000).toBeCloseTo(1, 1);
  expect(await redis.set('probe', '')).toBe('OK');
});

const DAMAGE = {
  'is lost': (key) => redis.del(key),
  'has another type': (key) => redis.set(key, 'x'),
  'holds garbage': async (key) =>
    key === keys.historyIndex ? redis.zadd(key, 0, 'zz', 0, Buffer.from([255, 0])) : redis.hset(key, 'count', 'x'),
};

test.each(HISTORY_KEYS.flatMap((key) => Object.keys(DAMAGE).map((how) => [key, how])))(
  'issues still end when %s %s, and all that can be is put back',
  async (key, how) => {
    const { page, report, tidy } = service();
    await tidy();
    await addToHistory(
      redis,
      many(250, (index) => NOW - 20 * DAY - index),
    );
    const issue = endedIssue('shop', NOW, { receivers: ['chat'] });
    await open(issue);
    await redis.del(keys.pending('chat'));
    await DAMAGE[how](key);

    expect(await end(issue)).toBe(true);
    expect(await redis.zrange(keys.pending('chat'), 0, -1)).toEqual([issue.id]);
    await Promise.all([page(), report()]);
    await tidy();

    const areRecordsGone = key === keys.historyRecords && how !== 'holds garbage';
    const [listed, counted] = [await page(), await report()];
    expect([listed.occurrences.length, counted.total.fixed]).toEqual(areRecordsGone ? [1, 1] : [251, 251]);
    expect(await redis.hget(keys.historyState, 'count')).toBe(`${counted.total.fixed}`);
    if (areRecordsGone) expect(causesIn(counted)).toEqual(['lost']);
    if (key === keys.historyIndex && how !== 'holds garbage') expect(causesIn(counted)).toEqual([]);
  },
);

test('a history that is lost whole is said to be, and a corrupt record hides no other', async () => {
  const { page, tidy } = service();
  await tidy();
  await redis.del(...HISTORY_KEYS);
  await tidy();
  const issues = many(3, (index) => NOW - index);
  await addToHistory(redis, issues);
  await redis.hset(keys.historyRecords, recordRefOf(issues[1].id), 'x');
  const listed = await page();
  expect(namesIn(listed)).toEqual(['app-0', 'app-2']);
  expect(causesIn(listed)).toEqual(['lost', 'unreadable']);
});

test('an ended issue that cannot be read keeps no other from being carried over', async () => {
  for (const issue of many(3, (index) => NOW - index)) {
    await redis.hset(keys.resolved, issue.id, issue.subject.name === 'app-1' ? '{' : storedIssue.encode(issue));
    await redis.zadd(keys.resolvedAt, issue.resolvedAt, issue.id);
  }
  await redis.zadd(keys.resolvedAt, NOW, 'lost@0');
  await redis.hset(keys.meta, 'bornAt', NOW - 60 * DAY);
  const { page, tidy } = service();
  await tidy();
  const listed = await page();
  expect(namesIn(listed)).toEqual(['app-0', 'app-2']);
  expect(causesIn(listed)).toEqual(['upgrade']);
});

test("what release 0.1.0 ended is in its team's history, though that release knew no teams", async () => {
  const issue = endedIssue('shop', NOW, { routingLabels: { labels: { team: 'payments' } } });
  await redis.hset(keys.resolved, issue.id, storedIssue.encode(issue));
  await redis.zadd(keys.resolvedAt, NOW, issue.id);
  const { page, report } = service();
  expect(namesIn(await page({ match: { team: ['payments'] } }))).toEqual(['shop']);
  expect((await report()).groups).toMatchObject([{ name: 'payments', fixed: 1 }]);
});
