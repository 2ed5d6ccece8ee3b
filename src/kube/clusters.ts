import { UserError } from '../lib/user-error.ts';
import { readConnection, type ApiServer, type Target } from './connect.ts';
import { within } from './timeout.ts';

type Log = Record<'info' | 'error', (fields: object, message: string) => void>;
type NamedTarget = Target & { name: string };

const READ_TIMEOUT_MS = 5000;

/** Reads the kubeconfig when first asked, and again on each request for as long as it cannot be used. */
function whenUsable(cluster: NamedTarget, log: Log): ApiServer & { read(): Promise<ApiServer> } {
  const pluginLog = (line: string): void => log.info({ cluster: cluster.name, line }, 'credential plugin');
  let api: ApiServer | undefined;
  /** A read that hangs keeps one of Node's four file threads, so no second is started beside it. */
  let reading: Promise<ApiServer> | undefined;

  async function read(): Promise<ApiServer> {
    if (api) return api;
    reading ??= readConnection(cluster, { env: process.env, log: pluginLog })
      .then((usable) => (api = usable))
      .finally(() => (reading = undefined));
    return within(
      READ_TIMEOUT_MS,
      reading,
      () => new Error(`the kubeconfig was not read in ${READ_TIMEOUT_MS / 1000}s`),
    );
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
  // On a small CPU limit the import is slow, and that must not count as a read that hangs.
  if (clusters.length > 0) await import('@kubernetes/client-node');
  const apis = new Map(clusters.map((cluster) => [cluster.name, whenUsable(cluster, log)]));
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
