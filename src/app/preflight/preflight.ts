import type { Config } from '../../config/schema.ts';
import { connect, type ApiServer } from '../../kube/connect.ts';
import { createDiscovery } from '../../kube/discovery.ts';
import type { InputObject } from '../../kube/files/objects.ts';
import { readInputs } from '../../kube/files/read.ts';
import { failureOf } from '../../kube/watch.ts';
import { UserError } from '../../lib/user-error.ts';
import { destinationName, namesOf } from '../../model/destination.ts';
import { createJq } from '../../watcher/evidence/jq.ts';
import { cannotReadCluster } from '../unreadable-cluster.ts';
import { readApplication, type AppSettings } from './application.ts';
import { checkAll } from './check.ts';
import type { PreflightResult } from './result.ts';

type PreflightRequest = {
  paths: string[];
  /** The Application whose ignore rules and destination apply. */
  application?: { namespace: string; name: string };
  namespace?: string;
  warn(text: string): void;
  progress(done: number, total: number, elapsedMs: number): void;
};

/** A document that cannot be read is an invalid result, so that it fails the check and stops nothing else. */
async function readManifests(paths: string[]): Promise<{ objects: InputObject[]; broken: PreflightResult[] }> {
  const files = [];
  for await (const found of readInputs(paths)) files.push(found);
  const objects = files.flatMap((found) => found.objects);
  if (objects.length === 0) throw new UserError('The input is an empty list. Give the rendered manifests.');
  const blank = { kind: '', namespace: '', name: '', warnings: [], changes: [], ignored: [] };
  const notes = files.flatMap((found) => found.notChecked);
  return {
    objects,
    broken: notes.map(({ what, why }) => ({ ...blank, file: what, outcome: 'invalid', message: why })),
  };
}

/** Fails once, and not once for each manifest, when the cluster cannot be reached. */
async function connectTo(cluster: Config['clusters'][number] | undefined): Promise<ApiServer> {
  const api = await connect(cluster ?? {});
  try {
    await createDiscovery(api).byKind({ group: '', kind: 'Namespace' });
    return api;
  } catch (error) {
    throw new UserError(cannotReadCluster(api, failureOf(error).why));
  }
}

async function destinationOf({ app }: AppSettings, { clusters }: Config, hub: ApiServer): Promise<ApiServer> {
  const name = destinationName(app.destination);
  const index = clusters.findIndex((cluster) => namesOf(cluster).includes(name));
  if (index > 0) return connectTo(clusters[index]);
  if (index === 0 || name === '' || name === destinationName({ server: hub.server })) return hub;
  throw new UserError(
    `${app.name} deploys to ${name}, which is not known to be this cluster. List it under that cluster's "destinations" in the configuration.`,
  );
}

/** Sends each manifest through a server-side dry run. */
export async function runPreflight(config: Config, request: PreflightRequest): Promise<PreflightResult[]> {
  const { objects, broken } = await readManifests(request.paths);
  const hub = await connectTo(config.clusters[0]);
  const settings = request.application && (await readApplication(hub, request.application));
  if (settings?.gap) request.warn(`The ignore rules of argocd-cm are not applied: ${settings.gap}`);
  const api = settings ? await destinationOf(settings, config, hub) : hub;
  const startedAt = performance.now();
  const preflight = {
    api,
    settings,
    errorText: config.errorText,
    jq: createJq(),
    discovery: createDiscovery(api),
    namespace: request.namespace ?? settings?.app.destination.namespace ?? api.namespace,
    progress: (done: number): void => request.progress(done, objects.length, performance.now() - startedAt),
  };
  return [...(await checkAll(preflight, objects)), ...broken];
}
