import { Document, isScalar, visit } from 'yaml';
import type { Target } from '../../kube/connect.ts';
import type { Fields } from '../../lib/fields.ts';
import { PROBLEM_TRIGGERS } from '../../model/triggers.ts';
import { readCluster } from './cluster.ts';
import { readSettings } from './config-map.ts';
import { readFiles } from './files.ts';
import { listed, type Notes } from './notes.ts';
import { createReceivers } from './receivers.ts';
import { noteDifferences, routesFor, timersFor } from './routes.ts';
import { chosenNamespace, CONFIG_MAP, isForOneNamespace, mergedData, type Source } from './source.ts';
import {
  channelByName,
  subscriptionsSection,
  triggersNamed,
  wantedByAll,
  wantedByAnnotations,
} from './subscriptions.ts';
import type { Variables } from './variables.ts';

export type MigrateFrom = ({ paths: string[] } | { cluster: Target }) & { namespace?: string };

/** `config` is YAML. No part of a migration holds a credential. */
type Migration = { config: string; variables: Variables; notes: Notes };

const HEADING = ` Made by "driftbell migrate" from ${CONFIG_MAP}. See docs/migrating.md.`;
const ABOUT_TIMERS = ' Argo CD Notifications tells at once. Without these, Driftbell tells only of what lasts.';

function yamlOf(config: Fields): string {
  const filled = Object.entries(config).filter(([, value]) => value && Object.keys(value).length > 0);
  // The config may go into Helm values, where a bare `on` or `no` is a boolean.
  const document = new Document(Object.fromEntries(filled), { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  document.commentBefore = HEADING;
  visit(document, {
    Seq: (_, list) => void (list.flow = list.items.length <= 8 && list.items.every(isScalar)),
    Pair(_, { key }, path) {
      if (path.length > 2 || !isScalar(key)) return;
      key.spaceBefore = key.value !== filled[0]?.[0];
      if (key.value === 'rules') key.commentBefore = ABOUT_TIMERS;
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false, singleQuote: true });
}

function migrationOf(source: Source, namespace: string, notes: Notes): Migration {
  const { layers, hasApplications } = source;
  const scope = isForOneNamespace(layers, namespace) ? { namespace } : undefined;
  const subscribers = source.subscribers.filter(
    (each) => !scope || each.kind === 'AppProject' || [namespace, ''].includes(each.namespace),
  );
  const variables: Variables = new Map();
  const settings = readSettings(mergedData(layers, namespace, notes), variables, notes);
  const receivers = createReceivers(settings, notes);
  const context = { settings, receivers, notes };

  const annotated = wantedByAnnotations(subscribers, context);
  const wanted = [...wantedByAll(context), ...annotated.wanted].map((each) => ({
    ...each,
    match: { ...scope, ...each.match },
  }));
  const subscriptions = subscriptionsSection(subscribers, context);
  const unfollowed = [...receivers.services].filter(([name, { channel }]) => channelByName(name) !== channel);
  if (!hasApplications && unfollowed.length > 0)
    notes.dropped.add(
      `Any annotations that subscribe to ${listed(unfollowed.map(([name]) => name))}: they need routes, and no Application was read. Migrate from the cluster, or give -f the Applications and AppProjects too.`,
    );
  // An annotation that was not seen, or is added later, may name any trigger.
  const mayBeNamed = subscriptions ? [...settings.triggers.keys(), ...settings.defaultTriggers] : [];
  const inUse = [
    ...new Set([
      ...wanted.flatMap(({ triggers }) => triggers),
      ...annotated.served,
      ...triggersNamed(mayBeNamed, context),
      // The catalog is then in a file that was not read.
      ...(subscriptions && settings.triggers.size === 0 ? PROBLEM_TRIGGERS : []),
    ]),
  ];

  const { routes, deployments } = routesFor(wanted, notes);
  if (routes.length + deployments.length === 0 && !subscriptions)
    notes.dropped.add(
      'No subscription was carried over, so this config tells no one yet. Add receivers and routes (docs/on-call.md).',
    );
  const config = yamlOf({
    argocd: settings.argocdUrl && { url: settings.argocdUrl },
    ...Object.fromEntries(receivers.sections),
    receivers: Object.fromEntries(receivers.all().map(({ name, channel, options }) => [name, { [channel]: options }])),
    routes,
    deployments,
    subscriptions,
    rules: timersFor(inUse, notes),
  });
  noteDifferences([...new Set([...inUse, ...[...settings.triggers.values()].flat()])], notes);
  // A service that was left out may have asked for variables.
  return { config, variables: new Map([...variables].filter(([name]) => config.includes(`\${${name}}`))), notes };
}

/** Makes a config from the settings of Argo CD Notifications, and says what it could not carry over. */
export async function migrate(from: MigrateFrom): Promise<Migration> {
  const notes: Notes = { dropped: new Set(), changed: new Set() };
  const source = await ('paths' in from
    ? readFiles(from.paths, notes)
    : readCluster(from.cluster, from.namespace, notes));
  return migrationOf(source, chosenNamespace(source.layers, from.namespace), notes);
}
