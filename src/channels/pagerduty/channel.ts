import { randomUUID } from 'node:crypto';
import type { ArgoCdUrl } from '../../model/argocd.ts';
import { failed, ok, type Check } from '../../model/check.ts';
import type { Issue } from '../../model/issue.ts';
import {
  attempt,
  DeliveryError,
  fingerprint,
  sharedLimit,
  type Channel,
  type Message,
  type MessageRef,
} from '../channel.ts';
import { postJson } from '../post-json.ts';
import { changeOf, dedupKeyOf, triggerOf, type ChangeEvent, type PagerDutyEvent } from './events.ts';
import type { PagerDutyReceiver } from './module.ts';

/** PagerDuty takes about 120 events for one key in any minute. This allows 116. */
const PACE = { every: 625, burst: 20 };

/** `url` is the origin, or the whole address that PagerDuty shows beside the key. */
function enqueue(
  name: string,
  { url, routingKey }: PagerDutyReceiver,
  event: PagerDutyEvent | ChangeEvent,
): Promise<void> {
  const isChange = !('event_action' in event);
  const address = new URL(url);
  address.pathname = address.pathname.replace(
    /(\/v2(\/enqueue)?)?\/?$/,
    isChange ? '/v2/change/enqueue' : '/v2/enqueue',
  );
  const cure = "check its routingKey, and that its url is for the account's region";
  return postJson({ name, url: address.href, cure }, JSON.stringify({ routing_key: routingKey, ...event }));
}

/** Each call sends at most one event. notify/incidents.ts decides which changes are worth one. */
export function pagerdutyChannel(receiver: string, options: PagerDutyReceiver, argocdUrl?: ArgoCdUrl): Channel {
  const name = `PagerDuty ${receiver}`;

  /** Whatever the call, an issue that has ended is only resolved: a trigger would open a new incident. */
  function send(message: Message, whileOpen: (issue: Issue) => PagerDutyEvent | undefined): Promise<MessageRef> {
    return attempt(async () => {
      const { content } = message;
      if (content.kind === 'deployment')
        return enqueue(name, options, changeOf(content, message, argocdUrl)).then((): MessageRef => ({}));
      if (content.kind !== 'issue')
        throw new DeliveryError(`${name} takes only issues and deployments`, { kind: 'permanent' });
      const { issue } = content;
      const dedupKey = dedupKeyOf(issue);
      const event: PagerDutyEvent | undefined =
        issue.state === 'resolved' ? { event_action: 'resolve', dedup_key: dedupKey } : whileOpen(issue);
      if (event) await enqueue(name, options, event);
      return { dedupKey };
    });
  }

  const rateLimit = { name: `pagerduty ${fingerprint(options.routingKey)}`, ...PACE };
  return {
    post: (message) => send(message, (issue) => triggerOf(issue, message, argocdUrl)),
    update: (_ref, message) =>
      send(message, (issue) => issue.ack && { event_action: 'acknowledge', dedup_key: dedupKeyOf(issue) }),
    followUp: (_ref, message, note) => send(message, (issue) => triggerOf(issue, message, argocdUrl, note)),
    ...sharedLimit(name, rateLimit),
  };
}

/** PagerDuty drops a resolve for which no alert is open, so this one reaches no person. */
export function checkPagerDuty(receiver: string, options: PagerDutyReceiver): Promise<Check> {
  const name = `${receiver}: PagerDuty`;
  const { host } = new URL(options.url);
  return enqueue(host, options, { event_action: 'resolve', dedup_key: `driftbell-doctor-${randomUUID()}` }).then(
    () => ok(name, `${host} took an event that pages no one; only a page proves which service has the key`),
    ({ message }: Error) => failed(name, message, 'Check the network, and that the integration still exists.'),
  );
}
