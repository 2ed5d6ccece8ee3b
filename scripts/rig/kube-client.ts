import { Agent, request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';

/** Enough of an object to find it. Any whole object will do. */
export type Ref = { apiVersion: string; kind: string; metadata: { name: string; namespace?: string } };
export type KubeObject = Ref & { metadata: Record<string, any>; [field: string]: any };

export type KubeClient = {
  /** `create` and `apply` also make a missing namespace, and write `status` where it is a subresource. */
  create: (object: KubeObject) => Promise<KubeObject>;
  apply: (object: KubeObject, fieldManager?: string) => Promise<KubeObject>;
  /** A JSON merge patch: null removes a field. `status` goes wherever this kind keeps it. */
  patch: (ref: Ref, patch: Record<string, unknown>) => Promise<KubeObject>;
  get: (ref: Ref) => Promise<KubeObject>;
  list: (apiVersion: string, kind: string, namespace?: string) => Promise<KubeObject[]>;
  delete: (ref: Ref) => Promise<void>;
  /** Rejects with an error that has the HTTP `status`. */
  request: (method: string, path: string, body?: unknown, contentType?: string) => Promise<any>;
  close: () => void;
};

type Resource = { base: string; plural: string; namespaced: boolean; hasStatus: boolean };
type Discovered = { name: string; kind: string; namespaced: boolean };

const MERGE_PATCH = 'application/merge-patch+json';

function hasStatusCode(error: unknown, status: number): boolean {
  return (error as { status?: number }).status === status;
}

/** Independent of the client in src/, so a fault there cannot hide itself. */
export function kubeClient(server: string, ca: string, token: string): KubeClient {
  const agent = new Agent({ ca, keepAlive: true, maxSockets: 16 });
  const resources = new Map<string, Resource>();

  function request(method: string, path: string, body?: unknown, contentType = 'application/json'): Promise<any> {
    const headers = { authorization: `Bearer ${token}`, 'content-type': contentType, 'user-agent': 'rig' };
    return new Promise((resolve, reject) => {
      httpsRequest(server + path, { method, agent, headers }, (response) => {
        const status = response.statusCode ?? 0;
        text(response)
          .then((answer) => {
            if (status >= 300) throw Object.assign(new Error(`${method} ${path}: ${status} ${answer}`), { status });
            return response.headers['content-type']?.includes('json') ? JSON.parse(answer) : answer;
          })
          .then(resolve, reject);
      })
        .on('error', reject)
        .end(body === undefined ? undefined : JSON.stringify(body));
    });
  }

  async function discover(apiVersion: string, kind: string): Promise<Resource> {
    const known = resources.get(`${apiVersion}/${kind}`);
    if (known) return known;
    const base = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const served: Discovered[] = (await request('GET', base)).resources;
    const found = served.find((resource) => resource.kind === kind && !resource.name.includes('/'));
    if (!found) throw new Error(`${apiVersion} has no kind ${kind}`);
    const hasStatus = served.some((resource) => resource.name === `${found.name}/status`);
    const resource = { base, plural: found.name, namespaced: found.namespaced, hasStatus };
    resources.set(`${apiVersion}/${kind}`, resource);
    return resource;
  }

  async function collectionPath(apiVersion: string, kind: string, namespace?: string): Promise<string> {
    const { base, plural, namespaced } = await discover(apiVersion, kind);
    return namespaced && namespace ? `${base}/namespaces/${namespace}/${plural}` : `${base}/${plural}`;
  }

  async function objectPath({ apiVersion, kind, metadata }: Ref): Promise<string> {
    return `${await collectionPath(apiVersion, kind, metadata.namespace)}/${metadata.name}`;
  }

  async function inNamespace({ metadata }: Ref, write: () => Promise<KubeObject>): Promise<KubeObject> {
    try {
      return await write();
    } catch (error) {
      if (!hasStatusCode(error, 404) || !metadata.namespace) throw error;
    }
    await request('POST', '/api/v1/namespaces', { metadata: { name: metadata.namespace } }).catch((error: unknown) => {
      if (!hasStatusCode(error, 409)) throw error;
    });
    return write();
  }

  async function withStatus(written: KubeObject, status: unknown): Promise<KubeObject> {
    if (status === undefined || !(await discover(written.apiVersion, written.kind)).hasStatus) return written;
    return request('PATCH', `${await objectPath(written)}/status`, { status }, MERGE_PATCH);
  }

  return {
    request,
    async create(object) {
      const path = await collectionPath(object.apiVersion, object.kind, object.metadata.namespace);
      return withStatus(await inNamespace(object, () => request('POST', path, object)), object.status);
    },
    async apply(object, fieldManager = 'rig') {
      const path = `${await objectPath(object)}?fieldManager=${fieldManager}&force=true`;
      const written = await inNamespace(object, () => request('PATCH', path, object, 'application/apply-patch+yaml'));
      return withStatus(written, object.status);
    },
    patch: async (ref, patch) =>
      withStatus(await request('PATCH', await objectPath(ref), patch, MERGE_PATCH), patch.status),
    get: async (ref) => request('GET', await objectPath(ref)),
    async list(apiVersion, kind, namespace) {
      const { items } = await request('GET', await collectionPath(apiVersion, kind, namespace));
      return items.map((item: KubeObject) => ({ ...item, apiVersion, kind }));
    },
    delete: async (ref) => request('DELETE', `${await objectPath(ref)}?gracePeriodSeconds=0`),
    close: () => agent.destroy(),
  };
}
