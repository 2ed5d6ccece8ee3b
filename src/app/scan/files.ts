import { KINDS, WATCHED_KINDS } from '../../kinds/index.ts';
import { factFrom } from '../../kinds/tracker.ts';
import type { InputObject } from '../../kube/files/objects.ts';
import { nothingUsable, readInputs } from '../../kube/files/read.ts';
import { splitApiVersion } from '../../kube/names.ts';
import { whyItFailed } from '../../lib/failure.ts';
import { fields, numeric } from '../../lib/fields.ts';
import { plural } from '../../lib/text.ts';
import { isManagerKind, refOf, type Fact, type WatchedKind } from '../../model/facts.ts';
import { isFluxObject } from '../../model/flux-facts.ts';
import { distinctNotes, type NotChecked } from '../../model/issue.ts';
import { objectAt, subjectName } from '../../model/resource.ts';
import type { Settings } from '../../model/settings.ts';
import type { Watch } from '../../model/watch.ts';
import { NO_STATUS } from '../../rules/rule.ts';
import { NOT_IN_FILES, type IssueList } from '../issue-list.ts';
import { evaluateListings } from './evaluate.ts';
import { savedObjects, type SavedObjects } from './evidence.ts';

/** One copy of an object. A manifest that was never applied ranks lowest, and dumps rank by resourceVersion. */
type Copy = { file: string; kind: WatchedKind; ref: string; fact?: Fact; unreadable?: string; rank: number };

const MANIFEST_RANK = -1;

/** A mistyped kind is to be reported, not passed over as one that scan does not read. */
const KIND_BY_LETTERS = new Map(WATCHED_KINDS.map((kind) => [lettersOf(kind), kind]));

function rankOf({ object }: InputObject): number {
  const { uid, creationTimestamp, resourceVersion } = fields(object.metadata);
  const isManifest = !uid && !creationTimestamp && Object.keys(fields(object.status)).length === 0;
  return isManifest ? MANIFEST_RANK : numeric(resourceVersion) || 0;
}

function lettersOf(kind: string): string {
  return kind
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z]/g, '');
}

/** The kind under which a live scan would have listed this object. */
function listedKind({ kind, name }: InputObject): WatchedKind | undefined {
  const known = KIND_BY_LETTERS.get(lettersOf(kind));
  const selector = known && KINDS[known].fieldSelector;
  return selector?.startsWith('metadata.name=') && selector !== `metadata.name=${name}` ? undefined : known;
}

function whyUnfit({ group, object }: InputObject, kind: WatchedKind): string | undefined {
  if (object.kind !== kind) return `its kind must be written "${kind}"`;
  const wanted = KINDS[kind].apiVersion;
  if (group !== undefined && group !== splitApiVersion(wanted).group) {
    return `its apiVersion is ${String(object.apiVersion)}, and Driftbell reads ${plural(kind)} of ${wanted}`;
  }
  const broken = ['spec', 'status'].find((part) => object[part] != null && fields(object[part]) !== object[part]);
  return broken && `its ${broken} is not a mapping`;
}

async function readCopies(
  paths: string[],
  cluster: string,
  now: number,
  saved: SavedObjects,
  { errorText, customRules }: Settings,
): Promise<[Map<string, Copy>, NotChecked[]]> {
  const copies = new Map<string, Copy>();
  const notes: NotChecked[] = [];
  for await (const { objects, notChecked } of readInputs(paths)) {
    for (const note of notChecked) notes.push(note);
    for (const input of objects) {
      saved.keep(input);
      const kind = listedKind(input);
      if (!kind) continue;
      const name = subjectName(input);
      const why = whyUnfit(input, kind);
      if (why) {
        notes.push({ what: `${name} in ${input.file}`, why });
        continue;
      }
      const copy: Copy = { file: input.file, kind, ref: refOf(input), rank: rankOf(input) };
      try {
        copy.fact = factFrom(cluster, kind, input.object, now, errorText, customRules);
      } catch (error) {
        copy.unreadable = whyItFailed(error);
      }
      const other = copies.get(name);
      const [kept, dropped] = other && other.rank > copy.rank ? [other, copy] : [copy, other];
      copies.set(name, kept);
      if (dropped && JSON.stringify(dropped.fact) !== JSON.stringify(kept.fact)) {
        notes.push({ what: `${name} in ${dropped.file}`, why: `a later copy in ${kept.file} was checked instead` });
      }
    }
  }
  return [copies, notes];
}

/** Files that lack an optional kind are noted only if they refer to one. */
function kindsReferredToBy(fact: Fact): string[] {
  if (fact.kind === 'Application') return fact.applicationSet ? ['ApplicationSet'] : [];
  return isFluxObject(fact) ? (fact.sources ?? []).map((key) => objectAt(key).kind) : [];
}

/** Evaluates saved objects as the first configured cluster. `namespace` narrows the report, not what is read. */
export async function scanFiles(
  paths: string[],
  settings: Settings,
  now: number,
  namespace?: string,
): Promise<IssueList> {
  const [{ name, destinations } = { name: 'default', destinations: [] }] = settings.clusters;
  const saved = savedObjects();
  const [copies, notes] = await readCopies(paths, name, now, saved, settings);
  if (copies.size === 0 && notes[0]) throw nothingUsable(notes[0], notes.length - 1);

  const present = new Set<WatchedKind>();
  const facts: Fact[] = [];
  const unreadable: Partial<Record<WatchedKind, Record<string, string>>> = {};
  for (const [what, { kind, ref, fact, rank, unreadable: why }] of copies) {
    if (why) (unreadable[kind] ??= {})[ref] = why;
    present.add(kind);
    if (fact) facts.push(fact);
    if (rank === MANIFEST_RANK && isManagerKind(kind)) {
      notes.push({ what, why: NO_STATUS });
    }
  }
  const referredTo = new Set(facts.flatMap(kindsReferredToBy));
  const watches = WATCHED_KINDS.map((kind): Watch =>
    present.has(kind)
      ? { kind, state: 'live', since: now, isPartial: true, unreadable: unreadable[kind] }
      : {
          kind,
          state: 'absent',
          since: now,
          why: KINDS[kind].optional && !referredTo.has(kind) ? undefined : NOT_IN_FILES,
        },
  );
  const alone = { ...settings, clusters: [{ name, destinations }] };
  const report = await evaluateListings(
    [{ cluster: name, watches, facts, read: saved.reader() }],
    alone,
    now,
    namespace,
  );
  return { ...report, notChecked: distinctNotes([...notes, ...report.notChecked]) };
}
