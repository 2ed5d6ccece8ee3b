import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { slackChannel } from '../../src/channels/slack/channel.ts';
import { webClient } from '../../src/channels/slack/api.ts';
import { digestMessage, issueMessage, NOW, RECOVERED, sampleIssue, section } from '../support/channel-samples.ts';
import { buttonsOf, pingsOf, startFakeSlack, textOf, type FakeSlack } from '../support/fake-slack.ts';
import { startHookServer } from '../support/hook-server.ts';

let slack: FakeSlack;
beforeEach(async () => {
  slack = await startFakeSlack({ rateLimits: false, pageSize: 5 });
});
afterEach(() => slack.stop());

const open = (changes = {}) =>
  slackChannel({
    token: slack.token,
    apiUrl: slack.apiUrl,
    channel: 'C0ALERTS',
    argocdUrl: 'https://argocd.example.com/cd/',
    buttons: true,
    ...changes,
  });
const failing = (kind: string, more = {}) => ({ failure: { kind, ...more } });

describe('messages', () => {
  test('one message, posted by channel name, goes from open to acknowledged to resolved', async () => {
    const channel = open({ channel: '#alerts' });
    const ref = await channel.post(issueMessage());
    const [message] = slack.messages;
    for (const words of [
      'shop has been out of sync for 26h, and auto-sync is off',
      'Application argocd/shop in cluster prod',
      '2026-03-02 09:00 UTC',
      'Review the diff',
      'Deployment shop/web differs',
      'prod/drift/Application/argocd/shop',
      '<https://argocd.example.com/cd/applications/argocd/shop|',
    ]) {
      expect(textOf(message)).toContain(words);
    }
    expect(buttonsOf(message)).toMatchObject([{ action_id: 'ack', value: sampleIssue().id }, { action_id: 'snooze' }]);

    await channel.update(ref, issueMessage({ ack: { by: 'U024BE7LH', via: 'slack', at: NOW } }));
    expect(pingsOf(message)).toEqual(['@U024BE7LH']);
    expect(buttonsOf(message)).toMatchObject([{ action_id: 'unack' }, { action_id: 'snooze' }]);

    await channel.update(ref, issueMessage(RECOVERED));
    expect(textOf(message)).toContain('Resolved');
    expect(buttonsOf(message)).toEqual([]);
    expect(slack.messages).toHaveLength(1);
  });

  test.each([
    ['deleted', 'Closed (deleted)'],
    ['excluded', 'Closed (no longer checked)'],
  ] as const)('an issue that ends as %s is not good news', async (resolution, words) => {
    await open().post(issueMessage({ ...RECOVERED, resolution }));
    expect(textOf(slack.messages[0])).toContain(words);
    expect(JSON.stringify(slack.messages[0])).not.toMatch(/resolved|✅/i);
  });

  test('a Slack ID typed at the command line mentions nobody', async () => {
    await open().post(issueMessage({ ack: { by: 'U024BE7LH', via: 'cli', at: NOW } }));
    expect(textOf(slack.messages[0])).toContain('Taken by U024BE7LH');
    expect(pingsOf(slack.messages[0])).toEqual([]);
  });

  test('a rollup of unknown onset gives its count and links to the list', async () => {
    const subject = { cluster: 'prod', kind: 'StatefulSet', namespace: 'argocd', name: 'controller' };
    await open({ buttons: false }).post(issueMessage({ subject, affected: 412, firstSeenExact: false }));
    expect(textOf(slack.messages[0])).toMatch(/412 Applications[^]*At least since[^]*cd\/applications\|/);
    expect(buttonsOf(slack.messages[0])).toEqual([]);
  });

  test('a digest too long for Slack keeps its totals', async () => {
    await open().post(digestMessage({ stillOpen: section(Array(200).fill(sampleIssue()), 5000) }));
    const text = textOf(slack.messages[0]);
    expect(text.match(/shop has been/g)!.length + Number(/and (\d+) more/.exec(text)![1])).toBe(5000);
  });
});

describe('failures', () => {
  test.each([
    [{ retryAfter: 30 }, failing('throttled', { method: 'chat.postMessage', retryAfterMs: 30_000 })],
    [{ status: 429 }, failing('throttled', { retryAfterMs: 60_000 })],
    [{ error: 'ratelimited' }, failing('throttled', { retryAfterMs: 60_000 })],
    [{ status: 503 }, failing('ambiguous')],
    [{ status: 200 }, failing('ambiguous')],
    [{ connection: 'drop' as const }, failing('ambiguous')],
    [{ error: 'internal_error' }, failing('ambiguous')],
    [{ error: 'service_unavailable' }, failing('transient')],
    [{ error: 'not_in_channel' }, { ...failing('permanent'), message: expect.stringContaining('invite') }],
    [{ status: 404 }, failing('permanent')],
  ])('%j is classed after one request', async (fault, expected) => {
    slack.fail(fault);
    await expect(open().post(issueMessage())).rejects.toMatchObject(expected);
    expect(slack.calls).toHaveLength(1);
  });

  test.each([
    ['post', 'rate_limited', 'throttled'],
    ['post', 'fatal_error', 'ambiguous'],
    ['post', 'team_added_to_org', 'transient'],
    ['post', 'is_archived', 'permanent'],
    ['post', 'restricted_action_read_only_channel', 'permanent'],
    ['post', 'message_limit_exceeded', 'permanent'],
    ['post', 'token_expired', 'permanent'],
    ['post', 'slack_connect_file_link_sharing_blocked', 'refused'],
    ['post', 'a_code_of_next_year', 'refused'],
    ['update', 'is_inactive', 'permanent'],
    ['update', 'external_channel_migrating', 'transient'],
    ['update', 'streaming_state_conflict', 'transient'],
    ['update', 'update_failed', 'transient'],
    ['update', 'edit_window_closed', 'lost'],
    ['update', 'cant_update_message', 'lost'],
    ['update', 'block_mismatch', 'lost'],
  ])('when a %s is answered with %s, that is %s', async (call, error, expected) => {
    const ref = await open().post(issueMessage());
    slack.fail({ error });
    const sent = call === 'post' ? open().post(issueMessage()) : open().update(ref, issueMessage());
    const { failure } = await sent.catch((thrown) => thrown);
    expect(failure.isAboutMessage ? 'refused' : failure.kind).toBe(expected);
  });

  test.each(['C0NEW', '#new'])(
    'once the receiver is %s, a message in its archived channel is lost',
    async (channel) => {
      const ref = await open().post(issueMessage());
      slack.archive('C0ALERTS');
      await expect(open({ channel }).update(ref, issueMessage())).rejects.toMatchObject(failing('lost'));
      await expect(open({ channel }).followUp(ref, issueMessage(), 'Now critical')).rejects.toMatchObject(
        failing('lost'),
      );
      expect(slack.calls.map(({ outcome }) => outcome)).toEqual(['ok', 'is_inactive', 'is_archived']);
    },
  );

  test('a reply in a channel that the app has left is lost only if the receiver has moved', async () => {
    const ref = await open().post(issueMessage());
    slack.removeAppFrom('C0ALERTS');
    const reply = (channel: string) => open({ channel }).followUp(ref, issueMessage(), 'Now critical');
    await expect(reply('C0NEW')).rejects.toMatchObject(failing('lost'));
    await expect(reply('C0ALERTS')).rejects.toMatchObject(failing('permanent'));
    await expect(reply('#alerts')).rejects.toMatchObject(failing('permanent'));
  });

  test('a note for a locked thread goes to the channel and is found there, and the message is kept', async () => {
    const ref = await open().post(issueMessage());
    slack.lockThread(slack.messages[0]);
    expect(await open().followUp(ref, issueMessage({}, 'second'), 'Now critical')).toBeUndefined();
    expect(slack.messages[1]).toMatchObject({ thread_ts: undefined, text: expect.stringMatching(/^Now critical/) });
    expect(await open().find!('second', Date.now(), ref)).toEqual({ channel: 'C0ALERTS', ts: slack.messages[1].ts });
  });

  test('a 429 whose body is cut off still gives its Retry-After', async ({ onTestFinished }) => {
    const server = await startHookServer();
    onTestFinished(() => server.close());
    server.answerNext((response) =>
      response.writeHead(429, { 'retry-after': '7' }).write('{', () => response.destroy()),
    );
    await expect(open({ apiUrl: `${server.url}/` }).post(issueMessage())).rejects.toMatchObject(
      failing('throttled', { retryAfterMs: 7000 }),
    );
  });

  test('a refused connection sent nothing', async () => {
    await slack.stop();
    await expect(open().post(issueMessage())).rejects.toMatchObject(failing('transient'));
  });

  test.each(['xoxb-wrong', 'xoxb-wrong\nsecond line', 'xoxb-wrong…'])(
    'the bad token %j is not quoted',
    async (token) => {
      const error = await open({ token })
        .post(issueMessage())
        .catch((thrown) => thrown);
      expect(error).toMatchObject(failing('permanent'));
      expect(error.message).toContain('check the token');
      expect(error.message).not.toContain('xoxb');
    },
  );

  test('a burst is throttled in its own channel only', async () => {
    slack.setRateLimits(true);
    const results = await Promise.allSettled(Array.from({ length: 10 }, () => open().post(issueMessage())));
    expect(results.find(({ status }) => status === 'rejected')).toMatchObject({ reason: failing('throttled') });
    await expect(open({ channel: 'C0OTHER' }).post(issueMessage())).resolves.toMatchObject({ channel: 'C0OTHER' });
  });

  test('a deleted message is lost', async () => {
    const ref = await open().post(issueMessage());
    slack.messages.pop();
    await expect(open().update(ref, issueMessage())).rejects.toMatchObject(failing('lost'));
  });

  test('refused blocks go again as plain text, once', async () => {
    slack.fail({ error: 'invalid_blocks', times: 1 });
    const ref = await open().post(issueMessage());
    expect(slack.messages).toMatchObject([{ blocks: [], text: expect.stringContaining('Review the diff') }]);
    expect(await open().find!('first', Date.now())).toEqual(ref);

    slack.fail({ error: 'msg_too_long' });
    await expect(open().update(ref, issueMessage())).rejects.toMatchObject(failing('permanent'));
    expect(slack.callsTo('chat.update')).toHaveLength(2);
  });
});

describe('finding an earlier try', () => {
  test('a post that Slack took and never answered is found under later chatter', { timeout: 30_000 }, async () => {
    const id = 'x'.repeat(5000);
    const attemptedAt = Date.now();
    slack.fail({ accept: true, connection: 'hang', times: 1 });
    await expect(open().post(issueMessage({}, id))).rejects.toMatchObject(failing('ambiguous'));
    const [ours] = slack.messages;
    slack.addMessage({ channel: 'C0ALERTS', metadata: ours.metadata, bot_id: 'B0OTHER' });
    for (let i = 0; i < 12; i++) slack.addMessage({ channel: 'C0ALERTS', text: 'chatter' });

    expect(await open().find!(id, attemptedAt)).toEqual({ channel: 'C0ALERTS', ts: ours.ts });
    expect(await open().find!(`${id}y`, attemptedAt)).toBeUndefined();
  });

  test('a post whose metadata Slack dropped is found by its block', async () => {
    const ref = await open().post(issueMessage());
    delete slack.messages[0].metadata;
    expect(await open().find!('first', Date.now())).toEqual(ref);
  });

  test('a follow-up is found in its thread', async () => {
    const ref = await open().post(issueMessage());
    await open().followUp(ref, issueMessage({}, 'second'), 'Now critical');
    expect(slack.messages[1]).toMatchObject({
      thread_ts: ref.ts,
      text: expect.stringMatching(/^Now critical\n.*shop/),
    });
    expect(await open().find!('second', Date.now(), ref)).toEqual({ channel: 'C0ALERTS', ts: slack.messages[1].ts });
  });

  test('history that cannot be read for good finds nothing, and a passing fault throws', async () => {
    await open().post(issueMessage());
    for (const fault of [{ error: 'missing_scope' }, { retryAfter: 2 }, { status: 500 }])
      slack.fail({ ...fault, times: 1 });
    const find = () => open().find!('first', Date.now());
    expect(await find()).toBeUndefined();
    await expect(find()).rejects.toMatchObject(failing('throttled', { method: 'conversations.history' }));
    await expect(find()).rejects.toMatchObject(failing('ambiguous'));
  });
});

test('the fake refuses what Slack refuses, and sees the pings that Slack would send', async () => {
  const { chat } = webClient(slack);
  const post = (text: string, verbatim = false) =>
    chat.postMessage({
      channel: 'C0ALERTS',
      text: 'x',
      blocks: [{ type: 'section', text: { type: 'mrkdwn', text, verbatim } }],
    });
  await expect(post('x'.repeat(3001))).rejects.toThrow('invalid_blocks');
  await post('@here <!channel>');
  const { ts } = await post('@here &lt;!channel&gt;', true);
  expect(slack.messages.map(pingsOf)).toEqual([['@channel', '@here'], []]);
  await expect(chat.update({ channel: 'alerts', ts: ts!, text: 'x' })).rejects.toThrow('channel_not_found');
  await expect(chat.update({ channel: 'C0ALERTS', ts: ts!, text: 'x'.repeat(4001) })).rejects.toThrow('msg_too_long');
  slack.setRateLimits(true);
  for (let i = 0; i < 50; i++) await chat.update({ channel: 'C0ALERTS', ts: ts!, text: 'x' });
  await expect(chat.update({ channel: 'C0ALERTS', ts: ts!, text: 'x' })).rejects.toHaveProperty('retryAfter');
});
