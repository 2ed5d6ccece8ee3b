import { tellUser, type Click } from '../channels/slack/clicks.ts';
import { acknowledge } from '../issues/acknowledge.ts';
import { keyOfOccurrence } from '../model/issue.ts';
import { act } from './actions.ts';
import type { Runtime } from './runtime.ts';

/** Resolves once the click is stored, and only then is Slack answered. The message is edited afterwards. */
export async function onClick(runtime: Runtime, click: Click): Promise<void> {
  const { id, user } = click;
  const issue = await act(runtime, { key: keyOfOccurrence(id), id }, (live) =>
    acknowledge(live, { by: user, via: 'slack' }, Date.now()),
  );
  runtime.log.info({ id, user, action: click.action, current: issue !== undefined }, 'click');
  const { slack } = runtime.config;
  if (!slack) return;
  if (!issue) void tellUser(slack, click, 'That alert has ended. If the problem is back, it has a newer message.');
  else if (issue.ack?.by !== user) void tellUser(slack, click, 'Someone else acknowledged that alert first.');
}
