import { readFileSync, writeFileSync } from 'node:fs';
import { shareControlPlane, type Stage } from '../../support/stage.ts';

/** It starts without Argo CD's kinds. The first test of service-blind.test.ts installs them. */
export const setStage = shareControlPlane({ argoCrds: false });

/** The path of a new kubeconfig for the stage's cluster, with these keys replaced. */
export function kubeconfigWith(stage: Stage, { cluster, user }: { cluster?: object; user?: object }) {
  const file = stage.cluster.writeKubeconfig({ port: stage.apiProxy.port });
  const content = JSON.parse(readFileSync(file, 'utf8'));
  Object.assign(content.clusters[0].cluster, cluster);
  if (user) content.users[0].user = user;
  writeFileSync(file, JSON.stringify(content));
  return file;
}
