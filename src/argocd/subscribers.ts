import { embeddedYaml, items, nonEmpty, text, texts, type Fields } from '../lib/fields.ts';

const PREFIX = 'notifications.argoproj.io/';
const MOST_SUBSCRIBERS = 20;
/** For all of an object's annotations together. The YAML in them is read at every event. */
const MOST_READ = 8192;

/** Someone who asked only for these wants release notes, not alerts. */
const GOOD_NEWS = /^on-(created|deleted|deployed|sync-running|sync-succeeded)$/;
const ADDRESS = /^[\w.+'-]+@[\w.-]+$/;
const CHANNEL = /^#?([\p{L}\p{N}_.-]{1,80})$/u;

function subscribersAt(service: string, recipients: string[], triggers: string[]): string[] {
  if (triggers.length > 0 && triggers.every((trigger) => GOOD_NEWS.test(trigger))) return [];
  return recipients.flatMap((typed) => {
    const recipient = typed.trim();
    if (!service.includes('slack')) {
      return service.includes('mail') && ADDRESS.test(recipient) ? `email/${recipient}` : [];
    }
    const channel = CHANNEL.exec(recipient)?.[1];
    return channel ? `slack/${channel}` : [];
  });
}

function subscribersIn(name: string, value: unknown): string[] {
  if (name === 'subscriptions') {
    return items(embeddedYaml(value)).flatMap(({ trigger, destinations }) =>
      items(destinations).flatMap(({ service, recipients }) =>
        subscribersAt(text(service) ?? '', texts(recipients), texts(trigger)),
      ),
    );
  }
  // subscribe.SERVICE, or subscribe.TRIGGER.SERVICE
  const [word, ...triggers] = name.split('.');
  const service = triggers.pop();
  return word === 'subscribe' && service ? subscribersAt(service, text(value)?.split(';') ?? [], triggers) : [];
}

function subscriptionKeys(annotations: Fields): string[] {
  return Object.keys(annotations).filter((key) => key.startsWith(`${PREFIX}subscri`));
}

export function whySubscriptionsAreUnread(annotations: Fields): string | undefined {
  const size = subscriptionKeys(annotations).reduce((sum, key) => sum + (text(annotations[key])?.length ?? 0), 0);
  return size > MOST_READ
    ? `its subscription annotations are over ${MOST_READ} characters, and are not read`
    : undefined;
}

/** Who has subscribed through the annotations of Argo CD Notifications. */
export function readSubscribers(annotations: Fields): string[] | undefined {
  if (whySubscriptionsAreUnread(annotations)) return undefined;
  const all = subscriptionKeys(annotations).flatMap((key) => subscribersIn(key.slice(PREFIX.length), annotations[key]));
  return nonEmpty([...new Set(all)].slice(0, MOST_SUBSCRIBERS));
}
