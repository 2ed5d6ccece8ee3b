import { expect, test } from 'vitest';
import { scanFiles } from '../../../src/app/scan/files.ts';
import { ConfigFile } from '../../../src/config/schema.ts';
import type { Issue } from '../../../src/model/issue.ts';
import { issueView } from '../../../src/views/issue.ts';
import { issueJson } from '../../../src/views/json.ts';
import { NOW, RECOVERED, sampleIssue } from '../../support/channel-samples.ts';
import { ARGOCD_URL, inEveryMedium } from '../../support/media.ts';
import { application } from '../../support/objects.ts';
import { MINUTE, START, timeline } from '../../support/timeline.ts';

async function causeIn(fixture: string, at: string) {
  const now = Date.parse(at);
  const { issues } = await scanFiles([`test/fixtures/failures/${fixture}.yaml`], ConfigFile.parse({}), now);
  return { now, issue: issues.find(({ coveredBy }) => !coveredBy)! };
}

test('an ended issue keeps its cause and its details in every message', async () => {
  const description = { ...sampleIssue().description, why: ': the quota is used up' };
  const { own } = await inEveryMedium(sampleIssue({ ...RECOVERED, description }), NOW);
  for (const [medium, text] of Object.entries(own))
    expect.soft(text, medium).toMatch(/Cause: the quota is used up[^]*Deployment shop\/web differs/);
});

test.for([
  [{ by: 'U024BE7LH', via: 'slack', name: 'dana' }, 'Taken by dana', 'dana'],
  [{ by: 'ops', via: 'cli' }, 'Taken by ops', 'ops'],
  [{ by: 'U024BE7LH', via: 'slack' }, 'Taken by Slack user U024BE7LH', null],
] as const)('%j is told as "%s"', async ([actor, words, name]) => {
  const issue = sampleIssue({ ack: { ...actor, at: NOW, severity: 'warning' } });
  const { own, digest } = await inEveryMedium(issue, NOW);
  const { slack, ...others } = { ...own, ...digest };
  for (const [medium, text] of Object.entries(others)) expect.soft(text, medium).toContain(words);
  expect(slack).toContain(actor.via === 'slack' ? 'Taken by <@U024BE7LH>' : words);
  expect(issueJson(issue, NOW).ack).toMatchObject({ by: actor.by, name });
});

test('Slack takes an issue that has every fact', async () => {
  const long = '&'.repeat(2000);
  const source = { repoURL: long, chart: long, revision: long };
  const issue = sampleIssue({
    routingLabels: { destination: long, destinationNamespace: long },
    source: { ...source, others: [source, source, source] },
    description: { what: long, action: long, details: Array(20).fill(long) },
    affected: 3,
    coveredBy: long,
  });
  for (const each of [issue, { ...issue, ...RECOVERED }])
    expect((await inEveryMedium(each, NOW)).own.slack).toMatch(/Destination[^]*Source[^]*Affects[^]*Since/);
});

test('a rollup of one error is named by its members, and its replacement is not good news', async () => {
  const { issue, now } = await causeIn('real-shared-chart', '2026-12-25T17:12:49Z');
  const view = issueView(issue, now);
  expect(view.title).toBe('ComparisonError · one error in 4 Applications');
  expect(view.facts.map(({ label }) => label)).toEqual(['Destination', 'Source', 'Affects']);
  expect(issueJson(issue, now, ARGOCD_URL).links).toMatchObject([{ url: `${ARGOCD_URL}/applications` }]);

  const replaced: Issue = { ...issue, state: 'resolved', resolution: 'replaced', resolvedAt: now };
  const { own, digest, storm } = await inEveryMedium(replaced, now);
  for (const [medium, text] of Object.entries({ ...own, ...digest, ...storm })) {
    expect.soft(text, medium).toContain('replaced by another issue');
    expect.soft(text, medium).not.toContain('Resolved');
  }
});

test("a rollup of Flux's objects does not call them Applications", async () => {
  const { issue, now } = await causeIn('many-flux-source', '2026-12-25T17:12:49Z');
  const { own } = await inEveryMedium(issue, now);
  for (const [medium, text] of Object.entries(own)) expect.soft(text, medium).not.toMatch(/application|Argo CD/i);
  expect(own.table).toContain('4 Flux objects');
});

test('a message says "Part of" only once its cause has been told', () => {
  const t = timeline({ rules: { OutOfSyncManual: { for: '0s' }, ComparisonError: { for: '10m' } } }, [
    application('shop', { sync: 'OutOfSync', reconciledAt: START }),
  ]);
  const partOf = () => issueView(t.issue('OutOfSyncManual')!, t.now()).facts.find(({ label }) => label === 'Part of');
  t.status('shop', { conditions: [{ type: 'ComparisonError', message: 'app path does not exist' }] });
  t.wait(5 * MINUTE);
  expect([t.heard().length, partOf()]).toEqual([1, undefined]);
  t.wait(10 * MINUTE);
  expect([t.heard().length, partOf()?.value]).toEqual([2, t.issue('ComparisonError')!.key]);
});

test.for([
  [999, true, 'shop has been out of sync, and auto-sync is off'],
  [999, false, 'shop has been out of sync, and auto-sync is off'],
  [1000, true, 'shop has been out of sync for 1s, and auto-sync is off'],
  [1000, false, 'shop has been out of sync for at least 1s, and auto-sync is off'],
] as const)('an issue of %i ms never says "for 0s" (exact: %s)', ([age, firstSeenExact, summary]) => {
  expect(issueView(sampleIssue({ firstSeen: NOW - age, firstSeenExact }), NOW).summary).toBe(summary);
});
