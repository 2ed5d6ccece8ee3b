import type { KubeObject } from '../../scripts/rig/kube-client.ts';
import { application, appProject } from '../support/objects.ts';

export type Medium = 'slack' | 'mail' | 'webhook';

/** A medium refuses for good every message that is about such an Application alone. */
export const refusedBy = (medium: Medium) => new RegExp(`refused-by-${medium}-\\d+`);

/** The project of the odd objects. No team hears of it, and the model asks nothing about it. */
export const ODD = 'odd';

const oddApp = (name: string, options: Parameters<typeof application>[1]) =>
  application(name, { project: ODD, sync: 'OutOfSync', ...options });
const withConditions = (name: string, conditions: unknown) => [oddApp(name, { status: { conditions } })];

/** Objects that the API server takes, and that have made a rule throw or take a minute. */
export const ODD_OBJECTS: Record<string, (name: string) => KubeObject[]> = {
  'object-with-huge-glob': (name) => [
    appProject(ODD, {
      spec: {
        syncWindows: [{ kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['a*'.repeat(33_000)] }],
      },
    }),
    oddApp(name, { automated: {} }),
  ],
  'object-with-huge-errors': (name) =>
    withConditions(
      name,
      ['ComparisonError', 'SyncError'].map((type) => ({
        type,
        message: 'error found in #1 byte of bigger context ...|'.repeat(1400),
      })),
    ),
  'object-with-huge-annotation': (name) => [
    oddApp(name, {
      annotations: {
        'notifications.argoproj.io/subscriptions': Array.from({ length: 24_000 }, (_, key) => `k${key}: 1`).join('\n'),
      },
    }),
  ],
  'object-with-wrong-types': (name) => [
    oddApp(name, {
      annotations: { 'driftbell.io/drift-for': '999999999d' },
      reconciledAt: Date.now() + 30 * 86_400_000,
      spec: { source: 'text', sources: { not: 'a list' }, syncPolicy: [], ignoreDifferences: [null, 7] },
      status: { conditions: [null, { type: 'X'.repeat(40_000), message: 7 }], resources: 'none', operationState: [] },
    }),
  ],
};
