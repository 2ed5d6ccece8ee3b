import { expect, test } from 'vitest';
import { routeOfIssue } from '../../../../src/app/explain/route.ts';
import { applyReceiverFailure } from '../../../../src/engine/engine.ts';
import { app, BASE, HOST_DOWN, OUT, silencedOutage } from '../../../support/on-call.ts';
import { teamApp, withTeams } from '../../../support/teams.ts';
import { HOUR, MINUTE, START, timeline } from '../../../support/timeline.ts';

type Timeline = ReturnType<typeof timeline>;

const SLACK = { token: 'xoxb-1', apiUrl: 'http://127.0.0.1:1/' };
const inChannel = (channel: string) => ({ slack: { channel } });

/** What `explain` and `route test KEY` say of the one issue that was posted, and where it was really posted. */
function reportOn(t: Timeline) {
  const posts = t.told.filter(({ did }) => did === 'post');
  const issue = t.issues().find(({ key }) => key === posts[0].issue.key)!;
  expect(posts.filter((post) => post.issue.key !== issue.key)).toEqual([]);
  return { ...routeOfIssue(issue, t.engine(), t.now()), reason: issue.reason, told: posts.map(({ to }) => to) };
}

test('a partly silenced rollup names the silenced team only once its silence ends', () => {
  const t = silencedOutage();
  t.status('d', HOST_DOWN);
  t.wait(MINUTE);
  expect(reportOn(t)).toMatchObject({ receivers: ['lead'], routes: [1], told: ['lead'] });
  t.wait(HOUR);
  expect(reportOn(t)).toMatchObject({ receivers: ['team', 'lead'], routes: [0, 1], told: ['lead', 'team'] });
});

/** The receiver `chat` fails for good. `twin` has the same Slack channel. */
function failing(to: string[]) {
  const receivers = { chat: inChannel('C0ALERTS'), twin: inChannel('C0ALERTS'), other: inChannel('C0OTHER') };
  const t = timeline({ slack: SLACK, receivers, routes: [{ to }] }, [app('shop')]);
  t.engine().selfStatus = { since: START, receiverFailures: new Map() };
  t.engine().sharedInputs = undefined;
  const failure = { since: START, failures: 1, retryAt: START, error: 'is_archived', permanent: true } as const;
  applyReceiverFailure(t.engine(), 'chat', failure);
  t.wait(HOUR);
  return reportOn(t);
}

test('DeliveryFailing names neither the failing receiver nor one with its address', () => {
  const report = failing(['chat', 'twin', 'other']);
  expect(report).toMatchObject({ reason: 'DeliveryFailing', receivers: ['other'], told: ['other'] });
  expect(report.why.slice(1)).toEqual([
    'chat is left out, as it is failing.',
    'twin is left out, as it shares its address with chat.',
  ]);
});

test('DeliveryFailing names all the other receivers when its routes lead only to the failing one', () => {
  const report = failing(['chat']);
  const others = ['console', 'other'];
  expect(report).toMatchObject({ reason: 'DeliveryFailing', receivers: others, told: others });
  expect(report.why.at(-1)).toBe('No route leads to a receiver that works, so it goes to all the others.');
});

test('of two receivers with one address, only the one that is told is named', () => {
  const receivers = { chat: inChannel('C0ALERTS'), twin: inChannel('C0ALERTS') };
  const t = timeline({ ...BASE, slack: SLACK, receivers, routes: [{ to: ['chat', 'twin'] }] }, [app('a')]);
  t.status('a', OUT);
  const report = reportOn(t);
  expect(report).toMatchObject({ receivers: ['chat'], told: ['chat'] });
  expect(report.why.at(-1)).toBe('twin shares its address with another receiver, and they get one message.');
});

test('an outage that an override lowers names no pager', () => {
  const names = ['pay-api', 'pay-web', 'pay-db'];
  const rules = { SourceUnreachable: { overrides: [{ match: { team: 'pay' }, severity: 'warning' }] } };
  const t = withTeams(
    names.map((name) => teamApp(name)),
    { rules },
  );
  for (const name of names) t.status(name, HOST_DOWN);
  t.wait(HOUR);
  expect(reportOn(t)).toMatchObject({ receivers: ['pay.chat', 'platform'], told: ['pay.chat', 'platform'] });
});
