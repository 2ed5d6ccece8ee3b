import type { ApiServer } from '../kube/connect.ts';

/** What a command says when it cannot read a cluster at all. `why` is as `failureOf` gives it. */
export function cannotReadCluster({ server }: ApiServer, why: string): string {
  const cure = /^HTTP 40[13]/.test(why) ? 'Log in to the cluster again' : 'Check the network and --context';
  return `Cannot read the cluster at ${new URL(server).origin}: ${why}. ${cure}.`;
}
