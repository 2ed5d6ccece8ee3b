// Which Applications the realistic fleet has, and where. The harness and the replay server each work it out from the seed.
import { createHash } from 'node:crypto';
import { indicesBelow, nameOf } from '../fleet.ts';

const SEED = 'driftbell';
export const TEAM_NAMES = indicesBelow(40).map((n) => `team-${n}`);
export const MONOLITH = { team: 'monolith', podsEach: 15 };
/** Drawn from evenly, so that an Application has three pods on average. */
const PODS = [1, 1, 1, 2, 2, 2, 2, 3, 4, 12];
const RESOURCES = [6, 6, 12, 12, 12, 24, 24, 24, 24, 60];
const LARGE = { share: 0.005, resources: 600 };
const APPS_PER_NAMESPACE = 10;

/** Each of the `monoliths` is one more namespace in the first cluster, with that many Applications. */
export type Shape = { clusters: number; appsEach: number; monoliths?: number[] };

export type App = {
  /** Its place in the whole fleet. */
  index: number;
  name: string;
  cluster: number;
  namespace: string;
  team: string;
  pods: number;
  resources: number;
  /** At the start. */
  isDegraded: boolean;
  isOutOfSync: boolean;
};

export function clusterName(cluster: number): string {
  return `cluster-${cluster}`;
}

export function monolithName(monolith: number): string {
  return `monolith-${monolith}`;
}

/** 64 hex digits that are the same in every run. */
export function seeded(what: string): string {
  return createHash('sha256').update(`${SEED} ${what}`).digest('hex');
}

function ordinaryApp(index: number, cluster: number, namespaces: number): App {
  const digits = seeded(String(index));
  const draw = (turn: number): number => parseInt(digits.slice(turn * 8, turn * 8 + 8), 16) / 2 ** 32;
  const oneOf = (values: number[], turn: number): number => values[Math.floor(draw(turn) * values.length)]!;
  // Zipf's law: the namespace of rank n has about 1/n of the largest one's Applications.
  const rank = Math.floor((namespaces + 1) ** draw(0));
  return {
    index,
    name: nameOf(index),
    cluster,
    namespace: `services-${rank}`,
    team: TEAM_NAMES[(cluster + rank) % TEAM_NAMES.length]!,
    pods: oneOf(PODS, 1),
    resources: draw(2) < LARGE.share ? LARGE.resources : oneOf(RESOURCES, 3),
    isDegraded: draw(4) < 1 / 50,
    isOutOfSync: draw(5) < 1 / 20,
  };
}

export function realisticFleet({ clusters, appsEach, monoliths = [] }: Shape): App[] {
  const namespaces = Math.ceil(appsEach / APPS_PER_NAMESPACE);
  const apps = indicesBelow(clusters * appsEach).map((index) => ordinaryApp(index, index % clusters, namespaces));
  for (const [monolith, size] of monoliths.entries()) {
    const place = { namespace: monolithName(monolith), team: MONOLITH.team, pods: MONOLITH.podsEach };
    for (let count = 0; count < size; count++) {
      apps.push({ ...ordinaryApp(apps.length, 0, 1), ...place, isDegraded: false, isOutOfSync: false });
    }
  }
  return apps;
}

/** Those of the ordinary teams that start with no issue. */
export function soundApps(apps: App[]): App[] {
  return apps.filter(({ team, isDegraded, isOutOfSync }) => team !== MONOLITH.team && !isDegraded && !isOutOfSync);
}
