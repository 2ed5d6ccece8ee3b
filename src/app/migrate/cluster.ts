import { KINDS } from '../../kinds/index.ts';
import { connect, type ApiServer, type Target } from '../../kube/connect.ts';
import { rootOf } from '../../kube/discovery.ts';
import { ApiError, listPages } from '../../kube/list.ts';
import { requestJson } from '../../kube/request.ts';
import { failureOf } from '../../kube/watch.ts';
import { fields, text, type Fields } from '../../lib/fields.ts';
import { UserError } from '../../lib/user-error.ts';
import { cannotReadCluster } from '../unreadable-cluster.ts';
import type { Notes } from './notes.ts';
import { addSubscriber, chosenNamespace, CONFIG_MAP, type Layer, type Source } from './source.ts';

function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && [403, 404].includes(error.status);
}

function layerOf(configMap: Fields): Layer {
  const namespace = text(fields(configMap.metadata).namespace) ?? '';
  return { place: namespace, namespace, data: fields(configMap.data) };
}

/** Whether the list was allowed. */
async function visitAll(
  api: ApiServer,
  path: string,
  visit: (object: Fields) => void,
  name?: string,
): Promise<boolean> {
  try {
    for await (const { items } of listPages(api, { path, fieldSelector: name && `metadata.name=${name}` }))
      for (const item of items) visit(fields(item));
    return true;
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
}

/** Someone who may not list every namespace may still read the one that Argo CD is in. */
async function readConfigMaps(api: ApiServer, wanted: string | undefined, notes: Notes): Promise<Layer[]> {
  const layers: Layer[] = [];
  if (await visitAll(api, '/api/v1/configmaps', (each) => layers.push(layerOf(each)), CONFIG_MAP)) return layers;
  const namespaces = wanted ? [wanted] : [...new Set([api.namespace, 'argocd'])];
  for (const namespace of namespaces) {
    const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/configmaps/${CONFIG_MAP}`;
    const { status, body } = await requestJson(api, { path });
    if (status === 403 || status === 404) continue;
    if (status !== 200) throw new ApiError(status, body);
    notes.dropped.add(
      `Any ${CONFIG_MAP} outside ${namespace}: listing them is forbidden. If a team has its own, migrate it with -n.`,
    );
    return [layerOf(fields(body))];
  }
  throw new UserError(
    `${CONFIG_MAP} is missing or forbidden in ${namespaces.join(' and ')}. Give -n its namespace, or ask for "get" on it.`,
  );
}

async function readSource(api: ApiServer, wanted: string | undefined, notes: Notes): Promise<Source> {
  const source: Source = { layers: await readConfigMaps(api, wanted, notes), subscribers: [], hasApplications: false };
  if (source.layers.length === 0) return source;
  const namespace = chosenNamespace(source.layers, wanted);
  for (const kind of ['Application', 'AppProject'] as const) {
    const { apiVersion, plural } = KINDS[kind];
    const visit = (object: Fields): void => addSubscriber(source, kind, object, notes);
    if (await visitAll(api, `${rootOf(apiVersion)}/${plural}`, visit)) continue;
    const isRead = await visitAll(api, `${rootOf(apiVersion)}/namespaces/${namespace}/${plural}`, visit);
    notes.dropped.add(
      `The annotations of ${kind}s${isRead ? ` outside ${namespace}` : ''}: they cannot be listed. Ask for "list" on ${plural}, and migrate again.`,
    );
  }
  return source;
}

/** Reads the ConfigMap and the annotations. It never asks for a Secret. */
export async function readCluster(cluster: Target, namespace: string | undefined, notes: Notes): Promise<Source> {
  const api = await connect(cluster);
  return readSource(api, namespace, notes).catch((error: unknown) => {
    throw error instanceof UserError ? error : new UserError(cannotReadCluster(api, failureOf(error).why));
  });
}
