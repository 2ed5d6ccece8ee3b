import { test, type TestContext } from 'vitest';
import { HOUR } from '../../src/lib/time.ts';
import { isSummaryId } from '../../src/model/summary.ts';
import { newPass } from '../../src/notify/job.ts';
import { loadDue, loadSummary } from '../../src/notify/load.ts';
import { send } from '../../src/notify/send.ts';
import { summarise } from '../../src/notify/summarise.ts';
import { expireResolved } from '../../src/store/issues.ts';
import { keys } from '../../src/store/keys.ts';
import { RECOVERED } from '../support/channel-samples.ts';
import { startMailpit } from '../support/cluster.ts';
import { buttonsOf, textOf } from '../support/fake-slack.ts';
import { setUpNotifier } from '../support/notifier.ts';

const NO_STORMS = { storm: { after: '100', per: '10m' } };
const OPEN = 'Warning: OutOfSyncManual · a';

/** `a` has been posted in Slack. */
async function posted(context: TestContext, config: object = NO_STORMS) {
  const rig = await setUpNotifier(context, undefined, config);
  await rig.set('a');
  await rig.settle();
  return rig;
}

const firstLines = ({ slack }) => slack.messages.map((message) => textOf(message).split('\n')[0].replace(/^\W+ /, ''));

test.concurrent('an ending that was not sent before the return is never sent', async (context) => {
  const rig = await posted(context);
  for (const _ of [2, 3]) {
    await rig.set('a', RECOVERED);
    await rig.recur('a');
  }
  await rig.set('a', RECOVERED);
  const id = await rig.recur('a');
  await rig.settle();
  const [parent] = rig.slack.messages;
  context.expect(firstLines(rig)).toEqual([OPEN, 'It is back']);
  context.expect(parent.versions.map(textOf).join()).not.toContain('Resolved');
  context.expect(textOf(parent)).toContain('4th time');
  context.expect(buttonsOf(parent)[0].value).toBe(id);
});

test.concurrent('occurrences that pile up while Slack is down are one post', async (context) => {
  const rig = await setUpNotifier(context, undefined, NO_STORMS);
  await rig.set('a');
  await rig.set('a', RECOVERED);
  await rig.recur('a');
  await rig.settle();
  context.expect(firstLines(rig)).toEqual([OPEN]);
  context.expect(textOf(rig.slack.messages[0])).toContain('2nd time');
});

test.concurrent('a return waits for an unconfirmed post to be found, and continues it', async (context) => {
  const rig = await setUpNotifier(context, undefined, NO_STORMS);
  rig.slack.fail({ method: 'chat.postMessage', times: 1, accept: true, status: 504 });
  await rig.set('a');
  await rig.pass();
  await rig.set('a', RECOVERED);
  await rig.recur('a');
  await rig.settle();
  context.expect(firstLines(rig)).toEqual([OPEN, 'It is back']);
});

test.concurrent('a worker that wakes from a pause cannot mark the return as resolved', async (context) => {
  const rig = await posted(context);
  await rig.set('a', RECOVERED);
  const [stale] = (await loadDue(rig.receiver, Date.now())).singles;
  await rig.recur('a');
  await loadDue(rig.receiver, Date.now());
  await context.expect(send(rig.receiver, stale)).rejects.toThrow('another worker');
  await rig.settle();
  context.expect(firstLines(rig)).toEqual([OPEN, 'It is back']);
});

test.concurrent.for([
  ['silenced', { silence: { id: 's1', until: Date.now() + HOUR } }],
  ['covered', { coveredBy: 'prod/comparison/Source/git.example.com' }],
] as const)('a return that is %s reopens the post and notifies no one until that ends', async ([, muted], context) => {
  const rig = await posted(context);
  await rig.set('a', RECOVERED);
  await rig.settle();
  await rig.recur('a', { ...muted, receivers: [] });
  await rig.settle();
  context.expect(firstLines(rig)).toEqual([OPEN]);
  await rig.set('a', { silence: undefined, coveredBy: undefined, receivers: ['chat'] });
  await rig.settle();
  context.expect(firstLines(rig)).toEqual([OPEN, 'It is back']);
});

test.concurrent('a return whose post was deleted gets a new one', async (context) => {
  const rig = await posted(context);
  await rig.set('a', RECOVERED);
  await rig.settle();
  rig.slack.messages.length = 0;
  await rig.recur('a');
  await rig.settle();
  context.expect(firstLines(rig)).toEqual([OPEN]);
});

test.concurrent('in a storm, a return reopens its post and is announced by the summary', async (context) => {
  const rig = await posted(context, {});
  await rig.set('a', RECOVERED);
  await rig.recur('a');
  await rig.settle();
  context.expect(firstLines(rig)).toEqual([OPEN, 'Warning: 1 more issue']);
  await rig.set('a', RECOVERED);
  await rig.settle();
  context.expect(firstLines(rig)).toEqual(['Resolved: OutOfSyncManual · a', 'Resolved: 1 issue']);
});

test.concurrent('all that is kept of a thread expires', async (context) => {
  const rig = await posted(context);
  await rig.set('a', RECOVERED);
  await rig.recur('a', { receivers: [] });
  await rig.set('a', RECOVERED);
  await rig.settle();
  await expireResolved(rig.redis, RECOVERED.resolvedAt! + 400 * HOUR);
  const left = (await rig.redis.keys('driftbell:*')).filter((key) => /recover|resolved|deliveries/.test(key));
  context.expect(left).toEqual([]);
});

/** `a` has been mailed as open, as resolved and as back. */
async function mailed(context: TestContext, config: object = NO_STORMS) {
  const mail = await startMailpit();
  context.onTestFinished(() => mail.close());
  const email = { url: mail.smtpUrl, from: 'driftbell@example.com' };
  const rig = await setUpNotifier(context, { email: { to: 'ops@example.com' } }, { ...config, email });
  for (const step of [() => rig.set('a'), () => rig.set('a', RECOVERED), () => rig.recur('a')]) {
    await step();
    await rig.settle();
  }
  return { ...rig, mail, states: async () => (await mail.messages()).map(({ text }) => /^\w+/.exec(text)?.[0]) };
}

test.concurrent('mail holds back an ending while the problem is back and its timer runs', async (context) => {
  const rig = await mailed(context);
  // It ended long ago, so only the pending return holds the mail back.
  await rig.set('a', RECOVERED);
  await rig.recur('a', { state: 'pending', receivers: [] });
  await rig.pass();
  await rig.set('a', { state: 'open', receivers: ['chat'] });
  await rig.settle();
  context.expect(await rig.states()).toEqual(['Warning', 'Resolved', 'Warning']);
});

test.concurrent('a return is mailed if the ending before it may have arrived', async (context) => {
  const rig = await mailed(context);
  await rig.set('a', RECOVERED);
  const [ending] = (await loadDue(rig.receiver, Date.now())).singles;
  const { channel } = rig.receiver;
  const dying = {
    ...channel,
    update: (...args: Parameters<typeof channel.update>) =>
      channel.update(...args).then(() => Promise.reject(new Error('killed'))),
  };
  await context.expect(send({ ...rig.receiver, channel: dying }, ending)).rejects.toThrow('killed');
  await rig.recur('a');
  await rig.settle();
  context.expect(await rig.states()).toEqual(['Warning', 'Resolved', 'Warning', 'Resolved', 'Warning']);
});

const named = ({ content }: any) => content.summary.worst.map(({ subject }) => subject.name);

test.concurrent('a summary does not call resolved what is mailed as back before it', async (context) => {
  const rig = await mailed(context, { storm: { after: '3', per: '10m' } });
  for (const changes of [{}, RECOVERED]) {
    for (const name of ['b', 'c']) await rig.set(name, changes);
    await rig.pass();
  }
  const [id] = (await rig.redis.zrange('driftbell:owed|chat', 0, -1)).filter(isSummaryId);
  await rig.recur('b', { state: 'pending', receivers: [], severity: 'critical' });
  await rig.pass();
  context.expect(named(await loadSummary(rig.receiver, id))).toEqual(['b', 'c']);

  await rig.set('b', { state: 'open', receivers: ['chat'] });
  const whileItIsSent = await loadDue(rig.receiver, Date.now(), newPass(undefined, [id]));
  context.expect(whileItIsSent.singles).toEqual([]);

  const bothDue = { ...(await loadDue(rig.receiver, Date.now())), summaryIds: [id] };
  const { steps } = await summarise(rig.receiver, bothDue, Date.now(), newPass());
  context.expect(named(steps.at(-1)!.pending)).toEqual(['c']);

  await rig.pass();
  context.expect(await rig.states()).toEqual(['Warning', 'Resolved', 'Warning', 'Critical']);
  context.expect(named(await loadSummary(rig.receiver, id))).toEqual(['c']);
});

test.concurrent('a summary leaves out what opened in it, ended, and has been mailed as back', async (context) => {
  const rig = await mailed(context, { storm: { after: '3', per: '10m' } });
  for (const name of ['b', 'c']) await rig.set(name);
  await rig.pass();
  const [id] = (await rig.redis.zrange('driftbell:owed|chat', 0, -1)).filter(isSummaryId);
  // Its ending goes elsewhere, as that of a critical does.
  await rig.set('b', RECOVERED);
  await rig.redis.zrem('driftbell:owed|chat', 'prod/drift/Application/argocd/b@1');
  await rig.recur('b', { severity: 'critical' });
  await rig.pass();
  context.expect((await rig.states()).at(-1)).toBe('Critical');
  context.expect(named(await loadSummary(rig.receiver, id))).toEqual(['c']);
});

test.concurrent('a return is mailed if a summary may have shown the one before it as ended', async (context) => {
  const rig = await mailed(context, { storm: { after: '3', per: '10m' } });
  for (const step of [() => rig.set('a', RECOVERED), () => rig.recur('a')]) {
    await step();
    await rig.pass();
    await rig.pass();
  }
  // This ending is held back, so only the summary can have shown it.
  await rig.set('a', { ...RECOVERED, resolvedAt: Date.now() });
  await rig.pass();
  await rig.redis.del(keys.stormStates);
  await rig.recur('a');
  await rig.pass();
  context.expect(await rig.states()).toEqual(['Warning', 'Resolved', 'Warning', 'Warning']);
});
