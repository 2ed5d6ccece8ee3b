import { KINDS, WATCHED_KINDS } from '../kinds/index.ts';
import type { WatchedKind } from '../model/facts.ts';
import type { ClusterSettings } from '../model/settings.ts';
import { rootOf } from './discovery.ts';
import type { ListSource } from './list.ts';

/** `isRevoked` means that the config expects the kind to be refused. */
export type WatchSource = { kind: WatchedKind; namespace?: string; source: ListSource; isRevoked?: boolean };

/** One list and watch for each kind, or for each kind and namespace when only some namespaces are watched. */
export function watchSources({
  namespaces,
  revokedKinds,
}: Pick<ClusterSettings, 'namespaces' | 'revokedKinds'>): WatchSource[] {
  return WATCHED_KINDS.flatMap((kind) => {
    const { apiVersion, olderApiVersions, plural, clusterScoped, fieldSelector } = KINDS[kind];
    return (namespaces && !clusterScoped ? namespaces : [undefined]).map((namespace) => {
      const pathOf = (version: string): string =>
        `${rootOf(version)}${namespace ? `/namespaces/${namespace}` : ''}/${plural}`;
      return {
        kind,
        namespace,
        isRevoked: revokedKinds?.includes(kind),
        source: { path: pathOf(apiVersion), olderPaths: olderApiVersions?.map(pathOf), fieldSelector },
      };
    });
  });
}
