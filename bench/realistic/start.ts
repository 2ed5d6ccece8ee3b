import { indicesBelow, WARM_UP_COMPARISONS } from '../fleet.ts';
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

type Setup = { label: string; nodeFlags: string[]; recipient: Recipient; config?: { teams?: object } };

/**
 * Each team has a webhook, and hears of a Degraded Application at once. `readyMs` runs until the issues that the fleet
 * starts with are stored and sent. The warm-up follows.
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
  const drifted = fleet.apps.filter(({ isOutOfSync }) => isOutOfSync);
  // No Application manages a cluster's Argo CD controller, so that is a PlatformWorkload.
  const issues = degraded.length + drifted.length + fleet.kubeconfigs.length;
  const settledMs = await timed(async () => {
    await driftbell.untilIssues(issues);
    await recipient.untilTold(degraded);
  });
  for (const _ of indicesBelow(WARM_UP_COMPARISONS)) {
    for (const last of await fleet.compareAll()) await driftbell.untilStored(last);
  }
  return { ...driftbell, readyMs: driftbell.readyMs + settledMs };
}
