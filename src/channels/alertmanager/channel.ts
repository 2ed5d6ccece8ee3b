import type { ArgoCdUrl } from '../../model/argocd.ts';
import { failed, ok, type Check } from '../../model/check.ts';
import { attempt, DeliveryError, sharedLimit, type Channel, type Message, type MessageRef } from '../channel.ts';
import { postJson } from '../post-json.ts';
import { alertsOf, raisedFor, type Raised } from './alerts.ts';
import { peersAt } from './peers.ts';

type AlertmanagerOptions = {
  receiver: string;
  url: string[];
  headers?: Record<string, string>;
  proxy?: boolean;
  refreshEvery: number;
  argocdUrl?: ArgoCdUrl;
};

/** Takes the address of the web interface, or that of the API. */
function alertsUrl(base: string): string {
  const url = new URL(base);
  url.pathname = url.pathname.replace(/(?<!\/)\/+$/, '').replace(/(\/api\/v[12](\/alerts)?)?$/, '/api/v2/alerts');
  return url.href;
}

export function alertmanagerChannel({
  receiver,
  url,
  headers,
  proxy,
  refreshEvery,
  argocdUrl,
}: AlertmanagerOptions): Channel {
  const name = `Alertmanager ${receiver}`;
  const peers = peersAt(url.map((base) => ({ name, url: alertsUrl(base), headers, proxy })));
  /** By occurrence, the alerts that a failed attempt may have raised. No ref records them, but they must end too. */
  const inDoubt = new Map<string, Raised>();

  /** A new alert pages, so a `quiet` send adds none: the issue may have got worse while silenced or in quiet hours. */
  async function send({ content, custom, now }: Message, ref?: MessageRef, quiet = false): Promise<MessageRef> {
    if (content.kind !== 'issue') throw new DeliveryError(`${name} takes only issues`, { kind: 'permanent' });
    const { issue } = content;
    const stored = ref?.raised === undefined ? undefined : (JSON.parse(ref.raised) as Raised);
    const earlier = inDoubt.get(issue.id) ?? stored;
    const raised = quiet && earlier && issue.state === 'open' ? earlier : raisedFor(issue, earlier);
    const next = { raised: JSON.stringify(raised) };
    if (next.raised !== ref?.raised) inDoubt.set(issue.id, raised);
    await peers.send(alertsOf(issue, raised, now, argocdUrl, custom), issue.state === 'resolved');
    inDoubt.delete(issue.id);
    return next;
  }

  return {
    post: (message) => attempt(() => send(message)),
    update: (ref, message) => attempt(() => send(message, ref, true)),
    followUp: (ref, message) => attempt(() => send(message, ref)),
    ...sharedLimit(name),
    refreshEvery,
    close: () => peers.close(),
  };
}

/** An empty list proves the address and the credentials, and raises nothing. */
export function checkPeer(
  receiver: string,
  url: string,
  headers?: Record<string, string>,
  proxy = false,
): Promise<Check> {
  const name = `${receiver}: Alertmanager`;
  const { host } = new URL(url);
  return postJson({ name: host, url: alertsUrl(url), headers, proxy }, '[]').then(
    () => ok(name, `${host} took an empty list of alerts`),
    ({ message }: Error) => failed(name, message, 'Check its URL and credentials.'),
  );
}
