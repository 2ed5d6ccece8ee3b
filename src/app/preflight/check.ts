import type { Discovery } from '../../kube/discovery.ts';
import type { InputObject } from '../../kube/files/objects.ts';
import { splitApiVersion } from '../../kube/names.ts';
import { failureOf } from '../../kube/watch.ts';
import { fields, items, text } from '../../lib/fields.ts';
import { UserError } from '../../lib/user-error.ts';
import { dryRun, type Runner } from './dry-run.ts';
import type { PreflightFinding, PreflightResult } from './result.ts';

const AT_ONCE = 8;
const CRD = 'CustomResourceDefinition';

/** `namespace` is for the objects that name none. */
type Preflight = Runner & { discovery: Discovery; namespace: string; progress(done: number): void };

/** A Namespace or a CRD of the set, with its own result. */
type Foundation = { input: InputObject; result: PreflightResult };

function isFoundation({ group, kind }: InputObject): boolean {
  return (group === '' && kind === 'Namespace') || (group === 'apiextensions.k8s.io' && kind === CRD);
}

function defines({ input }: Foundation, { group, kind, object }: InputObject): boolean {
  const spec = fields(input.object.spec);
  const { version } = splitApiVersion(text(object.apiVersion) ?? '');
  const hasVersion = items(spec.versions).some(({ name }) => name === version);
  return input.kind === CRD && spec.group === group && fields(spec.names).kind === kind && hasVersion;
}

function waitsFor({ result: { kind, name } }: Foundation, state: string): PreflightFinding {
  return { outcome: 'unchecked', message: `Its ${kind} ${name} comes in this set and ${state}.` };
}

/** A pass means little if the sync first changes the CRD's schema, or the namespace labels that policies select by. */
function isAboutToChange({ result: { outcome, changes } }: Foundation): boolean {
  return outcome === 'update' && changes.some(({ path }) => /^\/(spec|metadata\/labels)\//.test(path));
}

async function findingFor(
  preflight: Preflight,
  input: InputObject,
  foundations: Foundation[],
): Promise<PreflightFinding> {
  const { kind, object } = input;
  const apiVersion = text(object.apiVersion);
  if (!apiVersion) return { outcome: 'invalid', message: 'It has no apiVersion.' };
  const crd = foundations.find((each) => defines(each, input));
  const resource = await preflight.discovery.byKind({ ...splitApiVersion(apiVersion), kind });
  if (!resource && crd) return waitsFor(crd, 'is not installed yet');
  if (!resource)
    return {
      outcome: 'invalid',
      message: `The cluster serves no ${kind} in ${apiVersion}. Check both, or install the CRD.`,
    };

  const namespace = resource.namespaced ? input.namespace || preflight.namespace : '';
  const home = foundations.find(({ input: each }) => each.kind === 'Namespace' && each.name === namespace);
  // An apply needs a name. The server would add five characters to a `generateName`.
  const name = fields(object.metadata).name ? input.name : `${input.name.slice(0, 58)}xxxxx`;
  if (/^\.\.?$/.test(name) || /^\.\.?$/.test(namespace)) return { outcome: 'invalid', message: 'Dots are not a name.' };
  const finding = await dryRun(preflight, { resource, namespace, name, object });
  if (finding === 'no namespace') {
    if (home) return { ...waitsFor(home, 'does not exist yet'), namespace };
    const { settings } = preflight;
    return settings?.createsNamespace && settings.app.destination.namespace === namespace
      ? {
          outcome: 'unchecked',
          namespace,
          message: `Its Namespace ${namespace} does not exist yet; the sync creates it.`,
        }
      : {
          outcome: 'invalid',
          namespace,
          message: `The namespace ${namespace} does not exist, and is not in this set.`,
        };
  }
  const changing = [crd, home].find((each) => each && isAboutToChange(each));
  // A new field is invalid only under the old schema.
  const stands =
    finding.failed ?? (finding.outcome === 'denied' || (finding.outcome === 'invalid' && changing !== crd));
  return { ...finding, ...(changing && !stands && waitsFor(changing, 'changes, so the answer may too')), namespace };
}

async function resultFor(
  preflight: Preflight,
  input: InputObject,
  foundations: Foundation[],
): Promise<PreflightResult> {
  const finding = await findingFor(preflight, input, foundations).catch((error: unknown): PreflightFinding => {
    if (error instanceof UserError) throw error;
    return { outcome: 'unchecked', message: `The request failed: ${failureOf(error).why}.`, failed: true };
  });
  const { kind, namespace, name, file } = input;
  const { outcome, ...rest } = finding;
  return { kind, namespace, name, file, outcome, warnings: [], message: '', changes: [], ignored: [], ...rest };
}

/** One result for each object, in the order given. */
export async function checkAll(preflight: Preflight, inputs: InputObject[]): Promise<PreflightResult[]> {
  const results = new Map<InputObject, PreflightResult>();
  async function check(some: InputObject[], foundations: Foundation[]): Promise<void> {
    const queue = some.values();
    const work = async (): Promise<void> => {
      for (const input of queue) {
        results.set(input, await resultFor(preflight, input, foundations));
        preflight.progress(results.size);
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }
  await check(inputs.filter(isFoundation), []);
  await check(
    inputs.filter((input) => !isFoundation(input)),
    [...results].map(([input, result]) => ({ input, result })),
  );
  return inputs.flatMap((input) => results.get(input) ?? []);
}
