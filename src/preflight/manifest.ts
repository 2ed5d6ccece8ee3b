import { annotationsOf, fields, type Fields } from '../cluster/slim/read.ts';

const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const INSTALLATION_ID = 'argocd.argoproj.io/installation-id';

function picked(from: Fields, keys: (string | undefined)[]): Fields {
  return Object.fromEntries(Object.entries(from).filter(([key]) => keys.includes(key)));
}

/** What is there already beats what is added. A value of the wrong type is left for the server to refuse. */
function withAdded(own: unknown, added: Fields): unknown {
  const isUsable = own == null || fields(own) === own;
  return isUsable && Object.keys(added).length > 0 ? { ...added, ...fields(own) } : own;
}

/**
 * The manifest as Argo CD would send it: in its namespace, and with the tracking metadata that the live object has.
 * What belongs to one stored copy is left out, so that an export from a cluster can be checked too.
 */
export function asSynced(
  object: Fields,
  place: { namespace: string; name: string },
  live: Fields | undefined,
  instanceLabelKey: string | undefined,
): Fields {
  const { uid: _uid, resourceVersion: _version, managedFields: _managers, ...own } = fields(object.metadata);
  const annotations = picked(annotationsOf(live ?? {}), [TRACKING_ID, INSTALLATION_ID]);
  const labelKeys = [instanceLabelKey, 'argocd.argoproj.io/instance'];
  if (!annotations[TRACKING_ID]) labelKeys.push('app.kubernetes.io/instance');
  const metadata = {
    ...own,
    name: place.name,
    namespace: place.namespace || undefined,
    annotations: withAdded(own.annotations, annotations),
    labels: withAdded(own.labels, picked(fields(fields(live?.metadata).labels), labelKeys)),
  };
  return JSON.parse(JSON.stringify({ ...object, metadata })) as Fields;
}
