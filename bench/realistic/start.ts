import { startDriftbell, type Driftbell } from '../products/driftbell.ts';
import type { Fault } from '../replay/api.ts';
import { startReplayServer, type LastEvent, type ReplayServer } from '../replay/start.ts';
import { timed } from '../until.ts';
import type { Recipient } from '../webhooks.ts';
import { clusterName, realisticFleet, TEAM_NAMES, type App, type Shape } from './fleet.ts';

export type Fleet = ReplayServer & {
  apps: App[];
  /** At once, with their Deployments and all their pods. */
  fail: (apps: App[]) => Promise<void>;
  /** At once. Gives the last event of each cluster. */
  compareAll: () => Promise<LastEvent[]>;
  /** From now on, evenly, at Argo CD's default rate. */
  keepComparing: () => Promise<void>;
  breakCluster: (cluster: number, fault: Fault) => Promise<void>;
};

export async function startFleet(shape: Shape): Promise<Fleet> {
  const server = await startReplayServer(new URL('server.ts', import.meta.url), shape);
  return {
    ...server,
    apps: realisticFleet(shape),
    fail: (apps) =>
      server.command(
        'fail',
        apps.map(({ index }) => index),
      ),
    compareAll: () => server.command('compareAll'),
    keepComparing: () => server.command('keepComparing'),
    breakCluster: (cluster, fault) => server.command('break', { cluster, fault }),
  };
}

export function sizeOf({ apps }: Fleet): { apps: number; pods: number } {
  return { apps: apps.length, pods: apps.reduce((sum, { pods }) => sum + pods, 0) };
}

type Setup = { label: string; nodeFlags: string[]; recipient: Recipient; config?: { teams?: object } };

/**
 * Each team has a webhook, and hears of a Degraded Application at once. It returns when the issues that the fleet
 * starts with are stored and sent, and `readyMs` runs until then.
 */
export async function watchFleet(fleet: Fleet, { recipient, config, ...setup }: Setup): Promise<Driftbell> {
  const teams = TEAM_NAMES.map((team) => [team, { chat: { webhook: { url: `${recipient.url}/${team}` } } }]);
  const driftbell = await startDriftbell({
    ...setup,
    kubeconfig: fleet.kubeconfig,
    config: {
      clusters: fleet.kubeconfigs.map((kubeconfig, cluster) => ({ name: clusterName(cluster), kubeconfig })),
      rules: { HealthDegraded: { for: '0s' } },
      routes: [{ match: { category: 'health' }, to: 'team.chat' }, { to: [] }],
      ...config,
      teams: { ...Object.fromEntries(teams), ...config?.teams },
    },
  });
  const degraded = fleet.apps.filter(({ isDegraded }) => isDegraded);
  const settledMs = await timed(async () => {
    await driftbell.untilIssues(degraded.length + fleet.apps.filter(({ isOutOfSync }) => isOutOfSync).length);
    await recipient.untilTold(degraded);
  });
  return { ...driftbell, readyMs: driftbell.readyMs + settledMs };
}
