import { by } from '../model/cluster.ts';
import type { NamespaceFact } from '../model/facts.ts';
import type { KindModule } from './kind.ts';

export const namespaceKind: KindModule<NamespaceFact> = {
  apiVersion: 'v1',
  plural: 'namespaces',
  shortNames: ['ns'],
  purpose: 'The annotation that opts a whole namespace out',
  clusterScoped: true,
  toFact: (metadata) => ({ ...metadata, kind: 'Namespace' }),
  indexKeys: ({ optedOut }) => (optedOut ? [by.optedOutNamespace] : []),
};
