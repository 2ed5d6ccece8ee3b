import { embeddedYaml, fields, items, type Fields } from '../../lib/fields.ts';
import { webUrl } from '../../lib/schema.ts';
import type { Trigger } from '../../model/triggers.ts';
import { listed, shown, type Notes } from './notes.ts';
import { convertService, type Service } from './services.ts';
import { readTrigger } from './triggers.ts';
import { keyReader, scalar, scalars } from './values.ts';
import type { Variables } from './variables.ts';

/** An entry of `subscriptions`. Each recipient is `SERVICE:RECIPIENT`. */
type GlobalSubscription = { place: string; recipients: string[]; triggers: string[]; selector: string };

/** What the ConfigMap says. A service that cannot be carried over is there, as undefined. */
export type NotificationSettings = {
  argocdUrl?: string;
  services: Map<string, Service | undefined>;
  triggers: Map<string, Trigger[]>;
  subscriptions: GlobalSubscription[];
  defaultTriggers: string[];
  serviceDefaultTriggers: Map<string, string[]>;
};

const KNOWN_KEY =
  /^((service(\.[^.]+){1,2})|(trigger|template|defaultTriggers)\..+|subscriptions|defaultTriggers|context)$/;
const HOLDS_LIST = /^(trigger\.|subscriptions|defaultTriggers)/;

/** Each value is YAML in a string, but Helm values and hand-written files may have it as it is. */
function parsedValues(data: Map<string, unknown>, notes: Notes): Map<string, unknown> {
  const values = new Map<string, unknown>();
  for (const [key, typed] of data) {
    const drop = (why: string): unknown => notes.dropped.add(`${shown(key)}: ${why}`);
    const isBlank = typeof typed === 'string' && typed.split('\n').every((line) => /^\s*(#|$)/.test(line));
    const value = isBlank ? null : typeof typed === 'string' ? embeddedYaml(typed) : typed;
    const [isList, wantsList] = [Array.isArray(value), HOLDS_LIST.test(key)];
    if (key === 'config.yaml')
      drop(
        'this is the format from before Argo CD Notifications 1.0. Move it to service, trigger and subscriptions keys, and migrate again.',
      );
    else if (!KNOWN_KEY.test(key)) drop('Argo CD Notifications has no such key. Check its spelling and indentation.');
    else if (key.startsWith('template.') || value === null || (typeof value === 'object' && isList === wantsList))
      values.set(key, value);
    else drop(`it is not valid YAML, or not a ${wantsList ? 'list' : 'mapping'}. Correct it, and migrate again.`);
  }
  return values;
}

function argocdUrlIn(context: unknown, notes: Notes): string | undefined {
  const { take, rest } = keyReader(context);
  const typed = scalar(take('argocdUrl'));
  if (rest().length > 0)
    notes.dropped.add(
      `${listed(rest())} in context: only Argo CD's templates read that. Write such values into links or templates, or name the cluster under clusters.`,
    );
  if (typed && /^[\w:/.~-]+$/.test(typed) && webUrl.safeParse(typed).success) return typed;
  const why = typed ? 'is not a plain http or https URL' : 'is not set';
  notes.dropped.add(`argocdUrl in context ${why}, so messages have no link to Argo CD. Set argocd.url.`);
  return undefined;
}

function subscriptionsIn(list: unknown, notes: Notes): GlobalSubscription[] {
  return items(list).map((entry, index) => {
    const { take, rest } = keyReader(entry);
    const place = `subscriptions[${index}]`;
    const [recipients, triggers, selector] = [scalars(take('recipients')), take('triggers'), take('selector') ?? ''];
    if (rest().length > 0)
      notes.dropped.add(`${listed(rest())} in ${place}: Argo CD does not read that either. Check the spelling.`);
    if (recipients.length === 0 || recipients.length < [fields(entry).recipients ?? []].flat().length)
      notes.dropped.add(
        `${place} has a recipient missing, or not written as SERVICE:RECIPIENT with no space. Correct it, and migrate again.`,
      );
    return {
      place,
      recipients,
      triggers: scalars(triggers),
      selector: typeof selector === 'string' ? selector : JSON.stringify(selector),
    };
  });
}

export function readSettings(data: Map<string, unknown>, variables: Variables, notes: Notes): NotificationSettings {
  const values = parsedValues(data, notes);
  const under = (prefix: string): [string, unknown][] =>
    [...values].filter(([key]) => key.startsWith(prefix)).map(([key, value]) => [key.slice(prefix.length), value]);

  const templates = under('template.');
  if (templates.length > 0)
    notes.dropped.add(
      `${listed(templates.map(([name]) => `template.${name}`))}: Driftbell words its own messages. To reword an issue, use templates and links (docs/templates.md). To mention people, use a route's mention.`,
    );
  const services = under('service.').map(([typeAndName, settings]): [string, Service | undefined] => {
    const [type = '', name = type] = typeAndName.split('.');
    const requests = templates.map(([, template]): Fields => {
      const block = fields(fields(template)[type]);
      return type === 'webhook' ? fields(block[name]) : block;
    });
    return [
      name,
      convertService({ key: `service.${typeAndName}`, type, name: shown(name), settings, requests }, variables, notes),
    ];
  });
  const byName = new Map(services);
  if (byName.size < services.length)
    notes.dropped.add(
      `${listed(services.filter(([name, each]) => byName.get(name) !== each).map(([name]) => name))}: two services have that name, and only the last is used. Rename one.`,
    );
  // A trigger that cannot be read must not pass for the stock one of its name.
  const broken = [...data.keys()].filter((key) => key.startsWith('trigger.') && !values.has(key));
  return {
    argocdUrl: argocdUrlIn(values.get('context'), notes),
    services: byName,
    triggers: new Map([
      ...broken.map((key): [string, Trigger[]] => [key.slice('trigger.'.length), []]),
      ...under('trigger.').map(([name, conditions]): [string, Trigger[]] => [
        name,
        readTrigger(name, conditions, notes),
      ]),
    ]),
    subscriptions: subscriptionsIn(values.get('subscriptions'), notes),
    defaultTriggers: scalars(values.get('defaultTriggers')),
    serviceDefaultTriggers: new Map(under('defaultTriggers.').map(([service, list]) => [service, scalars(list)])),
  };
}
