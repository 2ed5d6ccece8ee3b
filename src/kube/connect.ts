import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { someOf } from '../lib/text.ts';
import { UserError } from '../lib/user-error.ts';
import { sharedLookup } from '../net/lookup.ts';
import { hostOf, parseProxy, proxyFor, type Proxy } from '../net/proxy.ts';
import { POOL } from '../net/request.ts';
import { accessFor } from './access.ts';
import { withSupportedProvider } from './auth-provider.ts';
import { credentialsFrom, type PluginCaller } from './exec-credentials.ts';
import { ExecConfig, type Plugin } from './exec-plugin.ts';
import { loadKubeconfig, type Cluster, type Context, type Kubeconfig, type User } from './kubeconfig.ts';

export type Target = { kubeconfig?: string; context?: string };

export type RequestOptions = https.RequestOptions & {
  proxy?: Proxy;
  /** For after a 401. Resolves to whether there are now other credentials to try. */
  renew?: () => Promise<boolean>;
};

export type ApiServer = {
  /** The base URL, with no trailing slash. */
  server: string;
  /** The context's namespace, or "default". */
  namespace: string;
  /** TLS settings and credentials. Asked for on each request, as tokens and certificates rotate. */
  requestOptions(): Promise<RequestOptions>;
};

function chooseContext(kubeconfig: Kubeconfig, wanted: string | undefined): Context {
  const name = wanted ?? kubeconfig.currentContext;
  const context = kubeconfig.contexts.find((each) => each.name === name);
  if (context) return context;
  const names = kubeconfig.contexts.map((each) => each.name);
  if (names.length === 0) throw new UserError('The kubeconfig has no contexts. Name another with --kubeconfig.');
  const cause = name ? `no context "${name}"` : 'no current context';
  throw new UserError(`The kubeconfig has ${cause}. Choose one with --context: ${someOf(names, 8)}.`);
}

function entriesOf({ clusters, users }: Kubeconfig, context: Context): { cluster: Cluster; user?: User } {
  const broken = (cause: string): UserError =>
    new UserError(`The kubeconfig's context "${context.name}" ${cause}. Mend it, or choose another with --context.`);
  const cluster = clusters.find(({ name }) => name === context.cluster);
  const user = users.find(({ name }) => name === context.user);
  if (!cluster) throw broken(`names the cluster "${context.cluster}", which is missing or has no server`);
  if (context.user && !user) throw broken(`names the user "${context.user}", who is missing`);
  if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw broken('has a server that is not an https:// or http:// URL');
  }
  const absent = [cluster.caFile, user?.certFile, user?.keyFile].find((file) => file && !existsSync(file));
  if (absent) throw broken(`needs the file ${absent}, which is missing`);
  return { cluster, user };
}

/** The cluster's own `proxy-url` comes first. A proxy outside could not reach the API server of the pod's own cluster. */
function proxyOf({ server, proxyUrl }: Cluster, env: NodeJS.ProcessEnv): Proxy | undefined {
  const url = new URL(server);
  const host = hostOf(url);
  const isInCluster = host === env.KUBERNETES_SERVICE_HOST || /^kubernetes\.default(\.svc(\.|$)|$)/.test(host);
  try {
    if (proxyUrl) return parseProxy(proxyUrl, "The kubeconfig's proxy-url");
    return isInCluster ? undefined : proxyFor(url, env);
  } catch (error) {
    throw new UserError(`${(error as Error).message}.`);
  }
}

/** As in kubectl, a token, a password or a certificate in the kubeconfig is used in place of the plugin. */
function pluginOf(user: User, cluster: Cluster, config: unknown): Plugin | undefined {
  const hasOwn = user.token || user.username || user.certData || user.certFile || user.authProvider;
  if (!user.exec || hasOwn) return undefined;
  const { data: exec, error } = ExecConfig.safeParse(user.exec);
  if (!exec) {
    throw new UserError(
      `The kubeconfig's user "${user.name}" has a bad exec.${String(error.issues[0]?.path[0])}. Mend it.`,
    );
  }
  if (!exec.provideClusterInfo) return exec;
  const info = {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': cluster.caFile ? readFileSync(cluster.caFile, 'base64') : cluster.caData,
    'proxy-url': cluster.proxyUrl,
    config,
  };
  return { ...exec, cluster: info };
}

/** Checks one context of a kubeconfig. Nothing is run or sent until `signIn` or the first request. */
export function connectionTo(
  kubeconfig: Kubeconfig,
  contextName: string | undefined,
  caller: PluginCaller,
): ApiServer & { signIn(): Promise<unknown> } {
  const context = chooseContext(kubeconfig, contextName);
  const { cluster, user: named } = entriesOf(kubeconfig, context);
  const proxy = proxyOf(cluster, caller.env);
  const isPlain = cluster.server.startsWith('http:');
  // As in kubectl, credentials never travel over plain HTTP.
  const user = withSupportedProvider((isPlain ? undefined : named) ?? { name: 'anonymous' });
  const plugin = pluginOf(user, cluster, kubeconfig.execConfigs.get(cluster.name));
  const credentials = plugin && credentialsFrom(plugin, caller);
  const access = accessFor(cluster, user);
  const agent = new (isPlain ? http : https).Agent({ ...POOL, lookup: sharedLookup });

  return {
    server: cluster.server,
    namespace: context.namespace?.trim() || 'default',
    signIn: async () => credentials?.current(),
    async requestOptions() {
      if (!credentials) return { ...access(), agent, proxy };
      const credential = await credentials.current();
      return { ...access(credential), agent, proxy, renew: () => credentials.renew(credential) };
    },
  };
}

/** For commands. Signing in comes first, so that the time a person takes over it counts against no request. */
export async function connect(target: Target, env: NodeJS.ProcessEnv = process.env): Promise<ApiServer> {
  const api = connectionTo(await loadKubeconfig(target.kubeconfig, env), target.context, { env });
  await api.signIn();
  return api;
}
