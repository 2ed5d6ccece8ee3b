import { KINDS, WATCHED_KINDS } from '../../kinds/index.ts';
import type { InputObject } from '../../kube/files/objects.ts';
import { readInputs } from '../../kube/files/read.ts';
import { isNameOf, splitApiVersion } from '../../kube/names.ts';
import { fields, numeric } from '../../lib/fields.ts';
import { someOf } from '../../lib/text.ts';
import { UserError } from '../../lib/user-error.ts';
import { MANAGER_KINDS } from '../../model/facts.ts';
import type { NotChecked } from '../../model/issue.ts';
import { objectKey, subjectName } from '../../model/resource.ts';
import type { ClusterSettings } from '../../model/settings.ts';
import type { Watch } from '../../model/watch.ts';
import { deployersOf } from '../../ownership/deployers.ts';
import type { Situation } from '../../ownership/guard.ts';
import { lineageOf } from './lineage.ts';
import { addObject, openQuery, situationOf, type Wanted } from './query.ts';

function isOfKind({ kind, group }: InputObject, typed: string): boolean {
  const [word = '', ...suffix] = typed.toLowerCase().split('.');
  return isNameOf(kind, word) && (suffix.length === 0 || suffix.join('.') === group);
}

/** A manifest has no version, so a saved copy of the live object beats it. */
function versionOf({ object }: InputObject): number {
  const { resourceVersion, uid } = fields(object.metadata);
  return numeric(resourceVersion) || ((uid ?? object.status) ? 0 : -1);
}

async function readLatest(paths: string[]): Promise<[Map<string, InputObject>, NotChecked[]]> {
  const latest = new Map<string, InputObject>();
  const skipped: NotChecked[][] = [];
  for await (const { objects, notChecked } of readInputs(paths)) {
    skipped.push(notChecked);
    for (const input of objects) {
      const other = latest.get(objectKey(input));
      if (!other || versionOf(other) <= versionOf(input)) latest.set(objectKey(input), input);
    }
  }
  return [latest, skipped.flat()];
}

function choose(inputs: InputObject[], { kind, name, namespace }: Wanted, skipped: NotChecked[]): InputObject {
  const named = inputs.filter((input) => input.name === name && isOfKind(input, kind));
  const [only, ...others] = named.filter((input) => ['', namespace ?? input.namespace].includes(input.namespace));
  if (only && others.length === 0) return only;
  const found = someOf(named.map(subjectName), 4);
  if (only) throw new UserError(`The files hold ${found}. Choose one with -n, or with KIND.GROUP/NAME.`);
  const unread = skipped[0] && `${skipped[0].what} was skipped: ${skipped[0].why}.`;
  const hint = found ? `They hold ${found}.` : (unread ?? 'Save it with "kubectl get -o yaml --show-managed-fields".');
  throw new UserError(`The files hold no ${kind}/${name}${namespace ? ` in ${namespace}` : ''}. ${hint}`);
}

/** Reads saved objects as those of one cluster. */
export async function situationInFiles(paths: string[], wanted: Wanted, settings: ClusterSettings): Promise<Situation> {
  const [latest, skipped] = await readLatest(paths);
  const inputs = [...latest.values()];
  const { object } = choose(inputs, wanted, skipped);
  const lineage = await lineageOf(object, async (ref) => {
    const owner = latest.get(objectKey(ref)) ?? latest.get(objectKey({ ...ref, namespace: '' }));
    if (!owner) throw new Error('it is not in the files');
    return owner.object;
  });
  const query = openQuery(object, lineage, [{ name: settings.name, destinations: settings.destinations }]);
  const cluster = query.cache.get(settings.name)!;
  for (const input of inputs) {
    const kind = WATCHED_KINDS.find((each) => each === input.kind);
    const isOurs = kind && (input.group === undefined || input.group === splitApiVersion(KINDS[kind].apiVersion).group);
    if (isOurs) addObject(query, cluster, kind, input.object);
  }
  const watches = WATCHED_KINDS.map((kind): Watch => ({
    kind,
    state: cluster.facts.has(kind) ? 'live' : 'absent',
    since: 0,
  }));
  cluster.watchStatus = { watched: true, lastEventAt: query.now, watches };

  // One kind of manager shows that managers were saved, so the other kinds have no objects.
  const why = MANAGER_KINDS.some((kind) => cluster.facts.has(kind))
    ? skipped[0] && `${skipped[0].what} was skipped: ${skipped[0].why}`
    : 'the files hold no Application, Kustomization or HelmRelease';
  const unread = why ? MANAGER_KINDS.map((kind) => ({ kind, why })) : [];
  return situationOf(query, { ...deployersOf(cluster, query.cache), unread });
}
