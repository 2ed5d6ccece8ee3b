import { by } from '../model/cluster.ts';
import type { NamespaceFact } from '../model/facts.ts';
import type { KindModule } from './kind.ts';

export const namespaceKind: KindModule<NamespaceFact> = {
  apiVersion: 'v1',
  plural: 'namespaces',
  shortNames: ['ns'],
  purpose: 'The label that names its team, and the annotation that opts it out',
  clusterScoped: true,
  toFact: (metadata) => ({ ...metadata, kind: 'Namespace' }),
  indexKeys: ({ optedOut }) => (optedOut ? [by.optedOutNamespace] : []),
};
