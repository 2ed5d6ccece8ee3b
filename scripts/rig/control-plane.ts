import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installArgoCrds } from './crds.ts';
import { type KubeClient, kubeClient } from './kube-client.ts';
import { freePort } from './ports.ts';
import { flags, run, startProcess } from './process.ts';
import { removeScratch, scratchFolder } from './scratch.ts';
import { answersOk, type Server, startServer } from './server.ts';

/** Only `admin` has any rights, until a test binds a role to one of the others. */
const USERS = ['admin', 'alice', 'bob', 'carol', 'dave'] as const;
export type User = (typeof USERS)[number];

export type ControlPlaneOptions = {
  /** False leaves Argo CD's kinds out until `installArgoCrds` is called. */
  argoCrds?: boolean;
  /** Deployments then make ReplicaSets and Pending pods, and namespaces can be deleted. */
  controllerManager?: boolean;
  apiServerFlags?: string[];
};

export type ControlPlane = {
  port: number;
  url: string;
  etcdUrl: string;
  /** The admin's. */
  kubeconfig: string;
  api: KubeClient;
  tokens: Record<User, string>;
  /** A restart empties the watch cache, so a client that missed a write gets 410 Gone. */
  apiServer: Server;
  /** Returns the new file's path. Give a proxy's port to go through it. */
  writeKubeconfig: (options?: { user?: User; port?: number }) => string;
  kubectl: (...args: string[]) => Promise<string>;
  installArgoCrds: () => Promise<void>;
  close: () => Promise<void>;
};

export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const home = scratchFolder('cluster');
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const etcdUrl = `http://127.0.0.1:${await freePort()}`;
  const ca = await writeCertificate(home);
  const tokens = writeTokens(home);
  const api = kubeClient(url, ca, tokens.admin);

  function writeKubeconfig(as: { user?: User; port?: number } = {}): string {
    const file = join(home, `${randomUUID()}.kubeconfig`);
    const config = kubeconfigFor(`https://127.0.0.1:${as.port ?? port}`, ca, tokens[as.user ?? 'admin']);
    writeFileSync(file, JSON.stringify(config, null, 2));
    return file;
  }
  const kubeconfig = writeKubeconfig();

  const servers: Server[] = [];
  async function close(): Promise<void> {
    api.close();
    await Promise.all(servers.map((server) => server.stop()));
    removeScratch(home);
  }

  try {
    servers.push(await startEtcd(home, etcdUrl));
    const apiServer = await startServer(
      () =>
        startProcess('kube-apiserver', [...apiServerFlags(port, etcdUrl), ...(options.apiServerFlags ?? [])], { home }),
      () => api.request('GET', '/readyz'),
    );
    servers.push(apiServer);
    if (options.controllerManager) servers.push(await startControllerManager(home, kubeconfig));
    if (options.argoCrds ?? true) await installArgoCrds(api);
    return {
      port,
      url,
      etcdUrl,
      kubeconfig,
      api,
      tokens,
      apiServer,
      writeKubeconfig,
      kubectl: (...args) => run('kubectl', args, { home, env: { KUBECONFIG: kubeconfig } }),
      installArgoCrds: () => installArgoCrds(api),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Writes a self-signed `tls.crt` for 127.0.0.1, and its `tls.key`. Returns the certificate. */
export async function writeCertificate(home: string): Promise<string> {
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30 -keyout tls.key -out tls.crt ' +
    '-subj /CN=kube-apiserver -addext subjectAltName=IP:127.0.0.1';
  await run('openssl', request.split(' '), { home });
  return readFileSync(join(home, 'tls.crt'), 'utf8');
}

function writeTokens(home: string): Record<User, string> {
  const tokens = Object.fromEntries(USERS.map((user) => [user, randomUUID()])) as Record<User, string>;
  const rows = USERS.map((user) => `${tokens[user]},${user},${user}${user === 'admin' ? ',system:masters' : ''}\n`);
  writeFileSync(join(home, 'tokens.csv'), rows.join(''));
  return tokens;
}

export function kubeconfigFor(server: string, ca: string, token: string): object {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'local', cluster: { server, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name: 'local', user: { token } }],
    contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
    'current-context': 'local',
  };
}

async function startEtcd(home: string, clientUrl: string): Promise<Server> {
  const peerUrl = `http://127.0.0.1:${await freePort()}`;
  const args = flags({
    'data-dir': 'etcd',
    'listen-client-urls': clientUrl,
    'advertise-client-urls': clientUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
    'experimental-watch-progress-notify-interval': '5s',
    'unsafe-no-fsync': true,
  });
  // etcd 3.4 refuses to run on Arm without this.
  const env = { ETCD_UNSUPPORTED_ARCH: process.arch === 'arm64' ? 'arm64' : undefined };
  return startServer(
    () => startProcess('etcd', args, { home, env }),
    () => answersOk(`${clientUrl}/health`),
  );
}

function apiServerFlags(port: number, etcdUrl: string): string[] {
  return flags({
    'etcd-servers': etcdUrl,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': 'tls.crt',
    'tls-private-key-file': 'tls.key',
    'token-auth-file': 'tokens.csv',
    'authorization-mode': 'RBAC',
    'service-account-key-file': 'tls.crt',
    'service-account-signing-key-file': 'tls.key',
    'service-account-issuer': `https://127.0.0.1:${port}`,
    'service-cluster-ip-range': '10.96.0.0/24',
    // Pods can then be created with no controller manager to make their service accounts.
    'disable-admission-plugins': 'ServiceAccount',
    'allow-privileged': true,
    // etcd 3.4 cannot serve it.
    'feature-gates': 'WatchList=false',
  });
}

function startControllerManager(home: string, kubeconfig: string): Promise<Server> {
  const args = flags({
    kubeconfig,
    'secure-port': 0,
    'leader-elect': false,
    controllers: 'deployment,replicaset,namespace,garbagecollector,serviceaccount',
  });
  return startServer(
    () => startProcess('kube-controller-manager', args, { home }),
    (child) => child.stderr().includes('Caches are synced'),
  );
}
