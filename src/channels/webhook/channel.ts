import { createHmac } from 'node:crypto';
import type { ArgoCdUrl } from '../../model/argocd.ts';
import type { DeploymentEvent } from '../../model/deployment-route.ts';
import type { Issue } from '../../model/issue.ts';
import { issueLink } from '../../views/argocd-link.ts';
import { boundedDeploymentJson } from '../../views/deployment-json.ts';
import { boundedDigestJson } from '../../views/digest-json.ts';
import { issueJson } from '../../views/json.ts';
import { attempt, fingerprint, sharedLimit, type Channel, type Message, type MessageRef } from '../channel.ts';
import { postJson, type Endpoint } from '../post-json.ts';

export type WebhookOptions = Omit<Endpoint, 'name'> & { receiver: string; secret?: string; argocdUrl?: ArgoCdUrl };

type Event = 'opened' | 'updated' | 'reminder' | 'resolved' | 'digest' | `deployment.${DeploymentEvent}`;

const ENCODED = 'whsec_';

export function webhookChannel({ receiver, secret, argocdUrl, ...rest }: WebhookOptions): Channel {
  const endpoint = { ...rest, name: `Webhook ${receiver}` };

  /** The event's ID is a hash of `identity`, which must differ between events and stay the same between attempts. */
  async function send(event: Event, identity: unknown[], now: number, fields: object): Promise<MessageRef> {
    const id = `msg_${fingerprint(JSON.stringify([event, ...identity]))}`;
    const body = JSON.stringify({ id, event, sentAt: new Date(now), receiver, ...fields });
    await postJson(endpoint, body, webhookHeaders(id, body, now, secret));
    return { lastEvent: id };
  }

  function about(issue: Issue, { custom, now }: Message): object {
    const { title = null, body = null, problem = null, links } = custom ?? {};
    return {
      occurrence: issue.id,
      project: issue.routingLabels.project ?? null,
      link: issueLink(argocdUrl, issue) ?? null,
      issue: issueJson(issue, now, argocdUrl, links),
      ...(custom && { message: { title, body, problem } }),
    };
  }

  async function sendMessage(event: Event, message: Message, ref?: MessageRef, note?: string): Promise<MessageRef> {
    const { content, deliveryId, doubtedAt, now } = message;
    if (content.kind === 'digest') {
      return send('digest', [deliveryId], now, { digest: boundedDigestJson(content.digest, argocdUrl) });
    }
    if (content.kind === 'deployment' && content.event) {
      const deployment = {
        ...boundedDeploymentJson(content.deployment, argocdUrl),
        state: content.event,
        links: message.custom?.links ?? [],
      };
      // An Application that joins after the success makes another.
      const size = content.event === 'succeeded' ? [content.deployment.applications.length] : [];
      return send(`deployment.${content.event}`, [deliveryId, ...size], now, { deployment });
    }
    if (content.kind !== 'issue') return {};
    const { issue } = content;
    // A rollup can end more than once for a team whose members come and go.
    const ending = [
      receiver,
      issue.id,
      ...(issue.teamChanges ? [issue.resolvedAt] : []),
      ...(doubtedAt ? [doubtedAt] : []),
    ];
    if (issue.state === 'resolved') return send('resolved', ending, now, about(issue, message));
    // The ID includes the previous event's, or a return to an earlier state would be dropped as a repeat. The state is
    // rendered at a fixed time, so that the issue's age does not change the ID.
    const state = event === 'updated' ? issueJson(issue, issue.firstSeen) : undefined;
    return send(event, [deliveryId, ref?.lastEvent, state], now, { ...about(issue, message), note });
  }

  return {
    post: (message) => attempt(() => sendMessage('opened', message)),
    update: (ref, message) => attempt(() => sendMessage('updated', message, ref)),
    followUp: (ref, message, note) => attempt(() => sendMessage('reminder', message, ref, note)),
    ...sharedLimit(endpoint.name),
  };
}

/** The headers of the Standard Webhooks specification. Each attempt is signed anew, so a late retry still verifies. */
function webhookHeaders(id: string, body: string, now: number, secret?: string): Record<string, string> {
  const timestamp = String(Math.floor(now / 1000));
  const headers = { 'webhook-id': id, 'webhook-timestamp': timestamp };
  if (secret === undefined) return headers;
  const key = secret.startsWith(ENCODED) ? Buffer.from(secret.slice(ENCODED.length), 'base64') : secret;
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { ...headers, 'webhook-signature': `v1,${signature}` };
}
