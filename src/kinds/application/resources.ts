import { publicUrl } from '../../argocd/sources.ts';
import { fields, items, nonEmpty, text, time, type Fields } from '../../lib/fields.ts';
import { UserError } from '../../lib/user-error.ts';
import { destinationName } from '../../model/destination.ts';
import {
  isWorkloadKind,
  type ApplicationFact,
  type Destination,
  type ResourceRef,
  type SharedResource,
} from '../../model/facts.ts';
import { isWorkloadRef, objectKey } from '../../model/resource.ts';

// Reads an Application's `status.resources`: the list of what it deploys.

const LONGEST_NAME = 512;
const SHARED_KEPT = 200;
const SHARED_WARNING = /^(\w+)\/([^\s/]+) is part of (?:applications \S+ and|a different application:) (\S+)$/;

/** Routes and sync windows match globs against these, and issue keys hold them. */
export function boundedName(value: unknown, field: string): string | undefined {
  const name = text(value);
  if (name && name.length > LONGEST_NAME) throw new UserError(`its ${field} is longer than ${LONGEST_NAME} characters`);
  return name;
}

export function readDestination(destination: Fields): Destination {
  const server = boundedName(destination.server, 'destination');
  return {
    server: server && publicUrl(server),
    name: boundedName(destination.name, 'destination'),
    namespace: boundedName(destination.namespace, 'destination'),
  };
}

/** Until the next comparison, the list is about the destination of the last one. */
export function listedDestination(app: Fields): Destination {
  const compared = readDestination(fields(fields(fields(fields(app.status).sync).comparedTo).destination));
  return (compared.server ?? compared.name) ? compared : readDestination(fields(fields(app.spec).destination));
}

export function entryRef({ group, kind, namespace, name }: Fields, defaultNamespace = ''): ResourceRef {
  return {
    group: text(group) ?? '',
    kind: text(kind) ?? '',
    namespace: text(namespace) ?? defaultNamespace,
    name: text(name) ?? '',
  };
}

/** An entry with no status is a copy that Argo CD does not manage, and a hook is not kept running. */
export function isListing({ status, hook }: Fields): boolean {
  return text(status) !== undefined && hook !== true;
}

function isReadable(status: Fields, resources: Fields[]): boolean {
  if (resources.length > 0) return resources.every(({ kind, name }) => text(kind) && text(name));
  const verdict = fields(status.sync).status;
  return (
    (verdict === 'Synced' || verdict === 'OutOfSync') &&
    (status.resources ?? status.reconciledAt) != null &&
    !items(status.conditions).some(({ type }) => type === 'ComparisonError')
  );
}

/** The warning gives only a kind and a name. Of several such entries, the contested ones are out of sync. */
function readShared(conditions: Fields[], resources: Fields[], { namespace }: Destination): SharedResource[] {
  return conditions
    .filter(({ type }) => type === 'SharedResourceWarning')
    .slice(0, SHARED_KEPT)
    .flatMap(({ message, lastTransitionTime }) => {
      const [, kind, name, other] = SHARED_WARNING.exec(text(message) ?? '') ?? [];
      if (!other) return [];
      const entries = resources.filter((entry) => entry.kind === kind && entry.name === name);
      const contested = nonEmpty(entries.filter(({ status }) => status === 'OutOfSync')) ?? nonEmpty(entries);
      return (contested ?? [{ kind, namespace, name }]).map((entry) => ({
        resource: objectKey(entryRef(entry)),
        other,
        since: time(lastTransitionTime),
      }));
    })
    .slice(0, SHARED_KEPT);
}

export function readListing(app: Fields): Pick<ApplicationFact, 'workloads' | 'listedOn' | 'shared'> {
  const status = fields(app.status);
  const resources = items(status.resources);
  const destination = listedDestination(app);
  const listedOn = destinationName(destination);
  const workloads = resources
    .filter((entry) => isWorkloadKind(text(entry.kind) ?? '') && isListing(entry))
    .map((entry) => entryRef(entry, destination.namespace))
    .filter(isWorkloadRef);
  return {
    workloads: listedOn !== '' && isReadable(status, resources) ? workloads.map(objectKey) : undefined,
    listedOn:
      listedOn === destinationName(readDestination(fields(fields(app.spec).destination))) ? undefined : listedOn,
    shared: nonEmpty(readShared(items(status.conditions), resources, destination)),
  };
}

export function readChildren(resources: Fields[], { namespace }: Destination): string[] | undefined {
  const children = resources.filter(
    (entry) =>
      entry.group === 'argoproj.io' &&
      (entry.kind === 'Application' || entry.kind === 'ApplicationSet') &&
      isListing(entry),
  );
  return nonEmpty(children.map((entry) => objectKey({ ...entryRef(entry, namespace), group: '' })));
}
