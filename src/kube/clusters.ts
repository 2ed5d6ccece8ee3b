import { UserError } from '../lib/user-error.ts';
import { connectionTo, type ApiServer, type Target } from './connect.ts';
import { loadKubeconfig, type Kubeconfig } from './kubeconfig.ts';
import { within } from './timeout.ts';

type Log = Record<'info' | 'error', (fields: object, message: string) => void>;
type NamedTarget = Target & { name: string };
type Loader = (file: string | undefined) => Promise<Kubeconfig>;

const READ_TIMEOUT_MS = 5000;

/**
 * Clusters that name one file share the read that is under way. The file may have hundreds of contexts, and a read that
 * hangs keeps one of Node's four file threads.
 */
function sharedLoader(): Loader {
  const reads = new Map<string | undefined, Promise<Kubeconfig>>();
  return (file) => {
    const read = reads.get(file) ?? loadKubeconfig(file, process.env).finally(() => reads.delete(file));
    reads.set(file, read);
    return read;
  };
}

/** Reads the kubeconfig when first asked, and again on each request for as long as it cannot be used. */
function whenUsable(cluster: NamedTarget, load: Loader, log: Log): ApiServer & { read(): Promise<ApiServer> } {
  const pluginLog = (line: string): void => log.info({ cluster: cluster.name, line }, 'credential plugin');
  let api: ApiServer | undefined;

  async function read(): Promise<ApiServer> {
    if (api) return api;
    const late = (): Error => new Error(`the kubeconfig was not read in ${READ_TIMEOUT_MS / 1000}s`);
    const reading = load(cluster.kubeconfig).then(
      (kubeconfig) => (api ??= connectionTo(kubeconfig, cluster.context, { env: process.env, log: pluginLog })),
    );
    return within(READ_TIMEOUT_MS, reading, late);
  }

  return {
    read,
    get server() {
      return api?.server ?? '';
    },
    get namespace() {
      return api?.namespace ?? 'default';
    },
    requestOptions: async () => (await read()).requestOptions(),
  };
}

/**
 * The service's clusters, by name. One whose kubeconfig cannot be used is blind until it can, and stops no other.
 * When each is missing or invalid there is nothing to protect and the config is most likely wrong, so that throws.
 */
export async function connectClusters(clusters: NamedTarget[], log: Log): Promise<Map<string, ApiServer>> {
  const load = sharedLoader();
  const apis = new Map(clusters.map((cluster) => [cluster.name, whenUsable(cluster, load, log)]));
  const reads = await Promise.allSettled([...apis.values()].map((api) => api.read()));
  const failures = reads.flatMap((read, index) =>
    read.status === 'rejected' ? [{ cluster: clusters[index]!.name, error: (read.reason as Error).message }] : [],
  );
  const [first] = failures;
  if (first && reads.every((read) => read.status === 'rejected' && read.reason instanceof UserError)) {
    throw new UserError(clusters.length > 1 ? `${first.cluster}: ${first.error}` : first.error);
  }
  for (const failure of failures)
    log.error(failure, 'cannot use the kubeconfig; the cluster is blind until it is mended');
  return apis;
}
