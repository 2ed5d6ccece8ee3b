import { outageIn } from '../../argocd/outage-text.ts';
import type { ErrorReader } from '../../argocd/read-error.ts';
import { publicUrl } from '../../argocd/sources.ts';
import { fields, items, text, type Fields } from '../../lib/fields.ts';
import { plural } from '../../lib/text.ts';
import { ARGO_REDIS, REPO_SERVER, type ObjectFact } from '../../model/facts.ts';
import type { FluxSourceFact, FluxSourceKind } from '../../model/flux-facts.ts';
import type { KindModule } from '../kind.ts';
import { sourceRevisions } from './deployments.ts';
import { FLUX_STATUS, readinessOf, readStatus, statusIndexKeys } from './status.ts';
import { referenceTo } from './waiting.ts';

const GROUP = 'source.toolkit.fluxcd.io';

/** A refused login is left out: it is about one credential, and sources that share it have the same error. */
function unreachableHost(message: string, url: string): string | undefined {
  // The prefix says what holds for every source: its controller was talking to the repository.
  const outage = outageIn(`Failed to fetch: ${message}`, [url], '');
  const isHost = outage?.kind === 'Source' && outage.name !== ARGO_REDIS && outage.name !== REPO_SERVER;
  return isHost && !outage.refused && !/unauthorized|denied|\b40[13]\b/i.test(message) ? outage.name : undefined;
}

function sourceFact(
  kind: FluxSourceKind,
  metadata: ObjectFact,
  object: Fields,
  readError: ErrorReader,
): FluxSourceFact {
  const spec = fields(object.spec);
  const written = text(spec.url) ?? text(spec.endpoint);
  const url = written && publicUrl(written);
  // Such a repository only holds an address. Nothing reconciles it, and a status left by an older Flux means nothing.
  if (kind === 'HelmRepository' && spec.type === 'oci') return { ...metadata, kind, url, ready: true };
  const includes = items(spec.include).flatMap(({ repository }) => referenceTo(repository, object, 'GitRepository'));
  const status = readStatus(object, [...referenceTo(spec.sourceRef, object), ...includes], readError);
  const host = status.failure && unreachableHost(text(readinessOf(object).message) ?? '', url ?? '');
  return {
    ...metadata,
    kind,
    url,
    ...status,
    failure: status.failure && { ...status.failure, host },
    revision: text(fields(fields(object.status).artifact).revision),
  };
}

export function fluxSourceKind(kind: FluxSourceKind, shortNames: string[]): KindModule<FluxSourceFact> {
  return {
    ...FLUX_STATUS,
    apiVersion: `${GROUP}/v1`,
    olderApiVersions: [`${GROUP}/v1beta2`],
    plural: plural(kind).toLowerCase(),
    optional: true,
    shortNames,
    purpose: 'Whether Flux can fetch it',
    toFact: (metadata, object, { readError }) => sourceFact(kind, metadata, object, readError),
    deployments: sourceRevisions,
    indexKeys: statusIndexKeys,
  };
}
