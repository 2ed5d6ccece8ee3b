import { access, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { parse, YAMLError } from 'yaml';
import { z } from 'zod';
import { decodeYaml } from '../lib/decode.ts';
import { fields, items } from '../lib/fields.ts';
import { UserError } from '../lib/user-error.ts';

const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';
const EXEC_EXTENSION = 'client.authentication.k8s.io/exec';

/** `execConfigs` has what each cluster wants its credential plugin told, by the cluster's name. */
type Loaded = { kubeconfig: KubeConfig; execConfigs: Map<string, unknown> };

const Exec = z.looseObject({ command: z.string().optional() });
const User = z.looseObject({ tokenFile: z.string().optional(), exec: Exec.nullish() });
const KubeconfigFile = z.looseObject({ users: z.array(z.looseObject({ user: User.nullish() })).nullish() });

/** Fills in what kubectl does for a user and client-node does not. */
function completeUser(user: z.output<typeof User>, folder: string): void {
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

async function loadFile(into: KubeConfig, file: string): Promise<Loaded> {
  const folder = dirname(resolve(file));
  try {
    const content = KubeconfigFile.parse(parse(decodeYaml(await readFile(file)), { logLevel: 'error' }) ?? {});
    for (const { user } of content.users ?? []) if (user) completeUser(user, folder);
    // As in kubectl, one broken entry does not spoil the other contexts.
    into.loadFromString(JSON.stringify(content), { onInvalidEntry: 'filter' });
    into.makePathsAbsolute(folder);
    return { kubeconfig: into, execConfigs: execConfigsIn(content.clusters) };
  } catch (error) {
    // Parsers quote the source, which holds credentials.
    const why =
      error instanceof YAMLError
        ? `line ${error.linePos?.[0].line} is not valid YAML`
        : ((error as NodeJS.ErrnoException).code ?? 'it is not a kubeconfig');
    throw new UserError(`Cannot read the kubeconfig ${file}: ${why}. Check it with "kubectl config view".`);
  }
}

/**
 * Finds and merges kubeconfigs by kubectl's rules. client-node's own search ends at localhost:8080,
 * refuses a name that two files share, and lets the last file choose the context.
 */
export async function loadKubeconfig(explicit: string | undefined, env: NodeJS.ProcessEnv): Promise<Loaded> {
  const listed = explicit ? [explicit] : (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const candidates = listed.length > 0 ? listed : [join(env.HOME || homedir(), '.kube', 'config')];
  const found = await Promise.all(candidates.map(exists));
  const files = candidates.filter((_, index) => found[index]);
  const inPod = listed.length === 0 && Boolean(env.KUBERNETES_SERVICE_HOST) && (await exists(POD_TOKEN));
  if (files.length === 0 && !inPod) {
    throw new UserError(`No kubeconfig at ${candidates.join(' or ')}. Name one with --kubeconfig or KUBECONFIG.`);
  }

  // The import costs about 70 MB, which commands that reach no cluster are spared.
  const { KubeConfig } = await import('@kubernetes/client-node');
  const merged = new KubeConfig();
  if (files.length === 0) {
    merged.loadFromCluster();
    return { kubeconfig: merged, execConfigs: new Map() };
  }
  // Look-ups take the first entry of a name, so the first file wins.
  const loaded = await Promise.all(files.map((file) => loadFile(new KubeConfig(), file)));
  const parts = loaded.map(({ kubeconfig }) => kubeconfig);
  merged.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.find((part) => part.currentContext)?.currentContext ?? '',
  });
  return {
    kubeconfig: merged,
    execConfigs: new Map(loaded.toReversed().flatMap(({ execConfigs }) => [...execConfigs])),
  };
}
