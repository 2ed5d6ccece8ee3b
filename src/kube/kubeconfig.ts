import { access, readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's main module loads a client for every API, which takes 70 MB.
import {
  newClusters,
  newContexts,
  newUsers,
  type Cluster,
  type Context,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import { parse, YAMLError } from 'yaml';
import { z } from 'zod';
import { decodeYaml } from '../lib/decode.ts';
import { fields, items, text } from '../lib/fields.ts';
import { UserError } from '../lib/user-error.ts';

export type { Cluster, Context, User };

const POD_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const PLAIN_PORTS = ['80', '8080', '8001'];
const EXEC_EXTENSION = 'client.authentication.k8s.io/exec';

/** Of two entries with one name, the first counts. */
export type Kubeconfig = {
  clusters: Cluster[];
  users: User[];
  contexts: Context[];
  currentContext?: string;
  /** What each cluster wants its credential plugin told, by the cluster's name. */
  execConfigs: Map<string, unknown>;
};

const Exec = z.looseObject({ command: z.string().optional() });
const UserEntry = z.looseObject({ tokenFile: z.string().optional(), exec: Exec.nullish() });
const KubeconfigFile = z.looseObject({ users: z.array(z.looseObject({ user: UserEntry.nullish() })).nullish() });

/** Fills in what kubectl does for a user and client-node does not. */
function completeUser(user: z.output<typeof UserEntry>, folder: string): void {
  if (user.tokenFile) {
    user['auth-provider'] = { name: 'tokenFile', config: { tokenFile: resolve(folder, user.tokenFile) } };
  }
  if (user.exec?.command?.includes('/')) user.exec.command = resolve(folder, user.exec.command);
}

function execConfigsIn(clusters: unknown): Map<string, unknown> {
  return new Map(
    items(clusters).map(({ name, cluster }) => [
      String(name),
      items(fields(cluster).extensions).find((extension) => extension.name === EXEC_EXTENSION)?.extension,
    ]),
  );
}

function exists(file: string): Promise<boolean> {
  return access(file).then(
    () => true,
    () => false,
  );
}

async function loadFile(file: string): Promise<Kubeconfig> {
  const folder = dirname(resolve(file));
  const absolute = (path: string | undefined): string | undefined => (path ? resolve(folder, path) : undefined);
  try {
    const content = KubeconfigFile.parse(parse(decodeYaml(await readFile(file)), { logLevel: 'error' }) ?? {});
    for (const { user } of content.users ?? []) if (user) completeUser(user, folder);
    // As in kubectl, one broken entry does not spoil the other contexts.
    const lenient = { onInvalidEntry: 'filter' } as const;
    return {
      clusters: newClusters(content.clusters, lenient).map((each) => ({ ...each, caFile: absolute(each.caFile) })),
      users: newUsers(content.users, lenient).map((each) => ({
        ...each,
        certFile: absolute(each.certFile),
        keyFile: absolute(each.keyFile),
      })),
      contexts: newContexts(content.contexts, lenient),
      currentContext: text(content['current-context']),
      execConfigs: execConfigsIn(content.clusters),
    };
  } catch (error) {
    // Parsers quote the source, which holds credentials.
    const why =
      error instanceof YAMLError
        ? `line ${error.linePos?.[0].line} is not valid YAML`
        : ((error as NodeJS.ErrnoException).code ?? 'it is not a kubeconfig');
    throw new UserError(`Cannot read the kubeconfig ${file}: ${why}. Check it with "kubectl config view".`);
  }
}

async function loadInPod(account: string, env: NodeJS.ProcessEnv): Promise<Kubeconfig> {
  const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port = '443' } = env;
  const server = `${PLAIN_PORTS.includes(port) ? 'http' : 'https'}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespace = await readFile(join(account, 'namespace'), 'utf8').catch(() => undefined);
  const name = 'in-cluster';
  return {
    clusters: [{ name, server, caFile: join(account, 'ca.crt'), skipTLSVerify: false }],
    users: [{ name, authProvider: { name: 'tokenFile', config: { tokenFile: join(account, 'token') } } }],
    contexts: [{ name, cluster: name, user: name, namespace }],
    currentContext: name,
    execConfigs: new Map(),
  };
}

/** Finds and merges kubeconfigs by kubectl's rules. `podAccount` is the folder in which a pod finds its service account. */
export async function loadKubeconfig(
  explicit: string | undefined,
  env: NodeJS.ProcessEnv,
  podAccount = POD_ACCOUNT,
): Promise<Kubeconfig> {
  const listed = explicit ? [explicit] : (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const candidates = listed.length > 0 ? listed : [join(env.HOME || homedir(), '.kube', 'config')];
  const found = await Promise.all(candidates.map(exists));
  const files = candidates.filter((_, index) => found[index]);
  const inPod =
    listed.length === 0 && Boolean(env.KUBERNETES_SERVICE_HOST) && (await exists(join(podAccount, 'token')));
  if (files.length === 0 && !inPod) {
    throw new UserError(`No kubeconfig at ${candidates.join(' or ')}. Name one with --kubeconfig or KUBECONFIG.`);
  }
  if (files.length === 0) return loadInPod(podAccount, env);

  const parts = await Promise.all(files.map(loadFile));
  return {
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.find((part) => part.currentContext)?.currentContext,
    execConfigs: new Map(parts.toReversed().flatMap(({ execConfigs }) => [...execConfigs])),
  };
}
