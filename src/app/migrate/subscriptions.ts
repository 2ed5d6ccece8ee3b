import { MOST_SUBSCRIBERS, subscriberAt } from '../../argocd/subscribers.ts';
import type { Fields } from '../../lib/fields.ts';
import { groupBy } from '../../lib/multimap.ts';
import { parseSelector } from '../../model/selector.ts';
import { isTrigger, type Trigger } from '../../model/triggers.ts';
import type { NotificationSettings } from './config-map.ts';
import { listed, shown, type Notes } from './notes.ts';
import type { Receiver, Receivers } from './receivers.ts';
import { destinationOf, type Subscriber } from './source.ts';

/** That a receiver is to be told of these triggers, for the Applications that match. */
export type Wanted = { match: Fields; receiver: Receiver; triggers: Trigger[] };

type Context = { settings: NotificationSettings; receivers: Receivers; notes: Notes };

/** Names may be listed under both `routes` and `deployments`, and a config has at most 256 KiB. */
const ROOM_FOR_NAMES = 80_000;
const ROOM_PER_NAME = 12;
const ROOM_PER_ROUTE = 400;
const OBJECT_NAME = /^[a-z\d][a-z\d.-]{0,252}$/;

/** A stock trigger that is not defined here is often in the catalog, which another file installs. */
export function triggersNamed(names: string[], { settings, notes }: Context): Trigger[] {
  const triggers = names.flatMap((name) => {
    const defined = settings.triggers.get(name);
    if (defined) return defined;
    if (isTrigger(name))
      notes.changed.add(
        `trigger.${name} is subscribed to but not defined here, so it is taken by its name. If another file defines it, give -f that too.`,
      );
    else
      notes.dropped.add(
        `${shown(`trigger.${name}`)} is subscribed to but not defined here, so nothing is sent for it. If another file defines it, give -f that too.`,
      );
    return isTrigger(name) ? name : [];
  });
  return [...new Set(triggers)];
}

function orDefault(triggers: string[], defaults: string[], place: string, context: Context): Trigger[] {
  if (triggers.length + defaults.length === 0)
    context.notes.dropped.add(
      `A subscription in ${place} names no trigger and there are no defaultTriggers, so Argo CD sends it nothing either. Name its triggers, and migrate again.`,
    );
  return triggersNamed(triggers.length > 0 ? triggers : defaults, context);
}

/** `labels` is easier to read, but cannot ask that a label is absent, or say two things of one label. */
function matchOf(typed: string): Fields | undefined {
  const selector = parseSelector(typed);
  if (!selector?.length) return selector && {};
  const isPlain =
    new Set(selector.map(({ key }) => key)).size === selector.length &&
    selector.every(({ operator, values }) => operator === 'Exists' || (operator === 'In' && !values.includes('')));
  if (!isPlain) return { selector: typed.trim().replace(/\s+/g, ' ') };
  return {
    labels: Object.fromEntries(
      selector.map(({ key, values }) => [key, values.length > 1 ? values : (values[0] ?? '*')]),
    ),
  };
}

/** What the ConfigMap's own `subscriptions` ask for. */
export function wantedByAll(context: Context): Wanted[] {
  const { settings, receivers, notes } = context;
  return settings.subscriptions.flatMap(({ place, recipients, triggers: named, selector }) => {
    const match = matchOf(selector);
    if (!match) {
      notes.dropped.add(
        `${place}: its selector is not one that Kubernetes can read. Write it like "env=prod,tier!=web", and migrate again.`,
      );
      return [];
    }
    const triggers = orDefault(named, settings.defaultTriggers, place, context);
    return recipients.map(destinationOf).flatMap(({ service, recipients: [recipient] }) => {
      const receiver = receivers.receiverFor(service, recipient, place);
      return receiver ? { match, receiver, triggers } : [];
    });
  });
}

/** The channel on which `subscriptions` takes an annotation to this service to be, which it knows by the name alone. */
export function channelByName(service: string): string | undefined {
  return (subscriberAt(service, 'channel') ?? subscriberAt(service, 'to@example.com'))?.split('/')[0];
}

/** The first service of each channel that `subscriptions` serves. Its default triggers are the channel's. */
function servedServices({ receivers }: Context): Map<string, string> {
  const served = [...receivers.services].filter(([name, { channel }]) => channelByName(name) === channel);
  return new Map(served.reverse().map(([name, { channel }]) => [channel, name]));
}

type Listing = { object: Subscriber; receiver: Receiver; triggers: Trigger[] };

/** The subscriptions of one object that need a route. `served` collects the triggers of the others. */
function unservedIn(object: Subscriber, served: Set<Trigger>, context: Context): Listing[] {
  const { settings, receivers, notes } = context;
  const place = `the annotations of ${object.kind}s`;
  const first = servedServices(context);
  const defaultsOf = (service = ''): string[] =>
    settings.serviceDefaultTriggers.get(service) ?? settings.defaultTriggers;
  const everyone = object.subscriptions.flatMap(({ service, recipients }) =>
    recipients.flatMap((each) => each.split(',')).flatMap((each) => subscriberAt(service, each) ?? []),
  );
  const isCrowded = new Set(everyone).size > MOST_SUBSCRIBERS;
  const found = new Map<Receiver, Trigger[]>();
  for (const { service, recipients, triggers: named, isLegacy } of object.subscriptions) {
    const triggers = orDefault(named, defaultsOf(service), place, context);
    const [channel, taken] = [receivers.services.get(service)?.channel, channelByName(service)];
    if (taken && taken !== channel && first.has(taken) && !isLegacy)
      notes.changed.add(
        `Annotations name the service ${shown(service)}, which subscriptions takes for the ${taken} account. Leave their recipients out of subscriptions.${taken}, with a glob like "!name".`,
      );
    const hasOwnDefaults =
      named.length === 0 && defaultsOf(service).join() !== defaultsOf(first.get(taken ?? '')).join();
    const isServed = channel !== undefined && channel === taken && !isLegacy && !isCrowded && !hasOwnDefaults;
    for (const recipient of recipients.filter((each) => each.trim() || recipients.length === 1)) {
      if (isServed && recipient.split(',').every((each) => subscriberAt(service, each))) {
        for (const trigger of triggers) served.add(trigger);
        continue;
      }
      if (!OBJECT_NAME.test(object.name) || object.kind === 'ApplicationSet') {
        notes.dropped.add(
          `The subscription to ${shown(service)} in ${object.kind} ${shown(object.name)}: the names of its Applications are not known. Migrate from the cluster, or route them by a label.`,
        );
        continue;
      }
      const receiver = receivers.receiverFor(service, recipient, place);
      if (receiver) found.set(receiver, [...new Set([...(found.get(receiver) ?? []), ...triggers])].sort());
    }
  }
  return [...found].map(([receiver, triggers]) => ({ object, receiver, triggers }));
}

/** Routes for the annotations that `subscriptions` cannot serve, and the triggers of those that it can. */
export function wantedByAnnotations(
  subscribers: Subscriber[],
  context: Context,
): { wanted: Wanted[]; served: Trigger[] } {
  const served = new Set<Trigger>();
  const listings = subscribers.flatMap((object) => unservedIn(object, served, context));
  const groups = groupBy(listings, ({ object, receiver, triggers }) =>
    [object.kind, object.namespace, receiver.name, triggers].join(' '),
  );
  let room = ROOM_FOR_NAMES;
  const wanted = [...groups.values()].flatMap((group): Wanted[] => {
    const { object, receiver, triggers } = group[0]!;
    const names = [...new Set(group.map((each) => each.object.name))];
    const size = names.reduce((sum, name) => sum + name.length + ROOM_PER_NAME, ROOM_PER_ROUTE);
    if (size > room) {
      context.notes.dropped.add(
        `The subscriptions of ${listed(names, 3)} to ${receiver.name}, for ${triggers.join(', ')}: a config has no room for so many names. Give them a label, and add a route that matches it.`,
      );
      return [];
    }
    room -= size;
    context.notes.changed.add(
      `Annotations for ${receiver.name} became routes that list names, and a later annotation is not followed. Route by a label or a project instead.`,
    );
    const namespace = OBJECT_NAME.test(object.namespace) && { namespace: object.namespace };
    const match = object.kind === 'AppProject' ? { project: names } : { kind: object.kind, ...namespace, name: names };
    return [{ match, receiver, triggers }];
  });
  return { wanted, served: [...served] };
}

/** The `subscriptions` section, which goes on following the annotations to Slack and mail. */
export function subscriptionsSection(subscribers: Subscriber[], context: Context): Fields | undefined {
  const { settings, notes } = context;
  const served = [...servedServices(context)].reverse();
  if (served.length === 0) return undefined;
  notes.changed.add(
    'As in Argo CD, an annotation may name any recipient. To allow only some, narrow the globs under subscriptions.',
  );
  const isName = (name: string): boolean => shown(name) === name;
  const perChannel = served.flatMap(([channel, service]) => {
    const own = settings.serviceDefaultTriggers.get(service);
    return own ? [[channel, own.filter(isName)] as const] : [];
  });
  const named = new Set([
    ...settings.triggers.keys(),
    ...settings.defaultTriggers,
    ...perChannel.flatMap(([, triggers]) => triggers),
    ...subscribers.flatMap(({ subscriptions }) => subscriptions.flatMap(({ triggers }) => triggers)),
  ]);
  const own = [...named]
    .filter(isName)
    .map((name) => [name, triggersNamed([name], context)] as const)
    .filter(([name, triggers]) => triggers.join() !== name);
  return {
    ...Object.fromEntries(served.map(([channel]) => [channel, '*'])),
    triggers: 'exact',
    defaultTriggers: settings.defaultTriggers.filter(isName),
    ...(perChannel.length > 0 && { channelDefaultTriggers: Object.fromEntries(perChannel) }),
    ...(own.length > 0 && { ownTriggers: Object.fromEntries(own) }),
  };
}
