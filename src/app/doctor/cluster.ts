import type { Config } from '../../config/schema.ts';
import { KINDS } from '../../kinds/index.ts';
import { connect, type ApiServer } from '../../kube/connect.ts';
import { listPages } from '../../kube/list.ts';
import { splitApiVersion } from '../../kube/names.ts';
import { requestJson } from '../../kube/request.ts';
import { watchSources, type WatchSource } from '../../kube/sources.ts';
import { openWatch } from '../../kube/watch-round.ts';
import { failureOf } from '../../kube/watch.ts';
import { fields, text } from '../../lib/fields.ts';
import { failed, failedWith, ok, warning, type Check } from '../../model/check.ts';
import { isManagerKind } from '../../model/facts.ts';

const TIMEOUT_MS = 15_000;
const NOT_INSTALLED = 'not installed';

/** Makes the watcher's own two requests, which proves more than asking whether they would be allowed. */
async function tryToWatch(api: ApiServer, { source }: WatchSource): Promise<void> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  for await (const { resourceVersion, path } of listPages(api, source, signal)) {
    const response = await openWatch(api, { ...source, path }, { resourceVersion, seconds: 1, signal });
    return void response.destroy();
  }
}

async function checkWatch(api: ApiServer, cluster: Config['clusters'][number], watch: WatchSource): Promise<Check> {
  const { apiVersion, plural, clusterScoped, optional } = KINDS[watch.kind];
  const resource = [plural, splitApiVersion(apiVersion).group].filter(Boolean).join('.');
  const place = watch.namespace ? ` in ${watch.namespace}` : '';
  const name = `${cluster.name}: ${resource}${place}`;
  try {
    await tryToWatch(api, watch);
    return ok(name, 'may list and watch');
  } catch (error) {
    const { kind, why } = failureOf(error);
    if (kind === 'absent') return ok(name, NOT_INSTALLED);
    if (kind === 'unreachable') return failed(name, why, 'Check the API server, and any proxy in front of it.');
    const verb = why.includes('cannot watch') ? 'watch' : 'list';
    const cure = `Grant get, list and watch on ${resource}${place || ' in all namespaces, or name some under clusters[].namespaces'}.`;
    if (optional || watch.isRevoked) return warning(name, `may not ${verb}, so they are not checked`, cure);
    if (!clusterScoped) return failed(name, `may not ${verb}`, cure);
    const lack = `may not ${verb}, so opting a Namespace out has no effect`;
    return (cluster.namespaces ? warning : failed)(name, lack, `Grant list and watch on ${resource} in a ClusterRole.`);
  }
}

/** An access review stores nothing. */
export async function mayDo(
  api: ApiServer,
  verb: string,
  group: string,
  resource: string,
  namespace?: string,
): Promise<boolean> {
  const { body } = await requestJson(api, {
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: { spec: { resourceAttributes: { verb, group, resource, namespace } } },
    timeoutMs: TIMEOUT_MS,
  });
  return fields(fields(body).status).allowed === true;
}

async function checkOptions(api: ApiServer, config: Config, cluster: Config['clusters'][number]): Promise<Check[]> {
  const namespace = cluster.namespaces?.[0];
  const checks: Check[] = [];
  if (config.admissionProbe.enabled) {
    const name = `${cluster.name}: admission probe`;
    const cure = 'Grant patch together with the dry-run-only policy (docs/policy.md), or turn admissionProbe off.';
    checks.push(
      (await mayDo(api, 'patch', 'apps', 'deployments', namespace))
        ? ok(name, 'may patch Deployments')
        : failed(name, 'may not patch Deployments', cure),
    );
  }
  return checks;
}

async function checkServer(api: ApiServer, name: string): Promise<Check> {
  const { origin } = new URL(api.server);
  try {
    const { status, body } = await requestJson(api, { path: '/version', timeoutMs: TIMEOUT_MS });
    if (status === 401)
      return failed(name, `${origin} refuses the credentials`, 'Log in to the cluster again, or renew the token.');
    return ok(name, `${origin}, Kubernetes ${text(fields(body).gitVersion) ?? 'of an unknown version'}`);
  } catch (error) {
    return failed(
      name,
      `${origin}: ${failureOf(error).why}`,
      'Check the network and any proxy, and the server and CA in the kubeconfig.',
    );
  }
}

export async function checkCluster(config: Config, cluster: Config['clusters'][number]): Promise<Check[]> {
  const name = `${cluster.name}: API server`;
  try {
    const api = await connect(cluster);
    const server = await checkServer(api, name);
    if (server.status === 'failed') return [server];
    const sources = watchSources(cluster);
    const watches = await Promise.all(sources.map((watch) => checkWatch(api, cluster, watch)));
    const hasManager = sources.some(
      ({ kind }, index) => isManagerKind(kind) && watches[index]?.detail !== NOT_INSTALLED,
    );
    const cure = 'Choose the cluster that runs it with --context, or give this one its destinations.';
    const lack =
      hasManager || cluster.destinations.length > 0
        ? []
        : [failed(`${cluster.name}: GitOps`, 'neither Argo CD nor Flux is installed', cure)];
    return [server, ...watches, ...lack, ...(await checkOptions(api, config, cluster))];
  } catch (error) {
    return [failedWith(name, error as Error, 'Check the kubeconfig.')];
  }
}
