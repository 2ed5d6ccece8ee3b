import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import type { Cluster, Context, KubeConfig, User } from '@kubernetes/client-node';
import { someOf } from '../lib/text.ts';
import { UserError } from '../lib/user-error.ts';
import { sharedLookup } from '../net/lookup.ts';
import { hostOf, parseProxy, proxyFor, type Proxy } from '../net/proxy.ts';
import { POOL } from '../net/request.ts';
import { withSupportedProvider } from './auth-provider.ts';
import { credentialsFrom, type PluginCaller } from './exec-credentials.ts';
import { ExecConfig, type Plugin } from './exec-plugin.ts';
import { loadKubeconfig } from './kubeconfig.ts';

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

function chooseContext(kubeconfig: KubeConfig, wanted: string | undefined): Context {
  const name = wanted ?? kubeconfig.currentContext;
  const context = kubeconfig.getContextObject(name);
  if (context) {
    kubeconfig.setCurrentContext(name);
    return context;
  }
  const names = kubeconfig.contexts.map((each) => each.name);
  if (names.length === 0) throw new UserError('The kubeconfig has no contexts. Name another with --kubeconfig.');
  const cause = name ? `no context "${name}"` : 'no current context';
  throw new UserError(`The kubeconfig has ${cause}. Choose one with --context: ${someOf(names, 8)}.`);
}

function checkContext(kubeconfig: KubeConfig, context: Context): Cluster {
  const broken = (cause: string): UserError =>
    new UserError(`The kubeconfig's context "${context.name}" ${cause}. Mend it, or choose another with --context.`);
  const cluster = kubeconfig.getCurrentCluster();
  const user = kubeconfig.getCurrentUser();
  if (!cluster) throw broken(`names the cluster "${context.cluster}", which is missing or has no server`);
  if (context.user && !user) throw broken(`names the user "${context.user}", who is missing`);
  if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw broken('has a server that is not an https:// or http:// URL');
  }
  const absent = [cluster.caFile, user?.certFile, user?.keyFile].find((file) => file && !existsSync(file));
  if (absent) throw broken(`needs the file ${absent}, which is missing`);
  return cluster;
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

/** Reads the kubeconfig and checks it. Nothing is run or sent until `signIn` or the first request. */
export async function readConnection(
  target: Target,
  caller: PluginCaller,
): Promise<ApiServer & { signIn(): Promise<unknown> }> {
  const { kubeconfig, execConfigs } = await loadKubeconfig(target.kubeconfig, caller.env);
  const context = chooseContext(kubeconfig, target.context);
  const cluster = checkContext(kubeconfig, context);
  const proxy = proxyOf(cluster, caller.env);
  const isPlain = cluster.server.startsWith('http:');
  // client-node refuses plain HTTP without skipTLSVerify, and applies no TLS settings without a user.
  // As in kubectl, credentials never travel over plain HTTP.
  const user = withSupportedProvider((isPlain ? undefined : kubeconfig.getCurrentUser()) ?? { name: 'anonymous' });
  const plugin = pluginOf(user, cluster, execConfigs.get(cluster.name));
  const credentials = plugin && credentialsFrom(plugin, caller);
  kubeconfig.loadFromClusterAndUser(
    { ...cluster, proxyUrl: undefined, skipTLSVerify: isPlain || cluster.skipTLSVerify },
    { ...user, exec: undefined },
  );
  // client-node makes an agent per call, which reuses no connection.
  const agent = new (isPlain ? http : https).Agent({ ...POOL, lookup: sharedLookup });

  return {
    server: cluster.server,
    namespace: context.namespace?.trim() || 'default',
    signIn: async () => credentials?.current(),
    async requestOptions() {
      const options: https.RequestOptions & { headers: Record<string, string> } = { headers: {} };
      await kubeconfig.applyToHTTPSOptions(options);
      // A token file often ends in a newline.
      if (options.headers.Authorization) options.headers.Authorization = options.headers.Authorization.trim();
      if (!credentials) return { ...options, agent, proxy };
      const credential = await credentials.current();
      const { token, cert, key } = credential;
      if (token) options.headers.Authorization = `Bearer ${token}`;
      return { ...options, cert, key, agent, proxy, renew: () => credentials.renew(credential) };
    },
  };
}

/** For commands. Signing in comes first, so that the time a person takes over it counts against no request. */
export async function connect(target: Target, env: NodeJS.ProcessEnv = process.env): Promise<ApiServer> {
  const api = await readConnection(target, { env });
  await api.signIn();
  return api;
}
