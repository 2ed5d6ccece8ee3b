// Serves the realistic fleet. Argument: its shape, as JSON.
import { COMPARED_EVERY_MS, indicesBelow, NAMESPACE, timestamp } from '../fleet.ts';
import { serveClusters } from '../replay/api.ts';
import { collectionOf, type Named, type Type } from '../replay/collection.ts';
import { TYPES } from '../replay/kinds.ts';
import { paced } from '../replay/pace.ts';
import type { LastEvent } from '../replay/start.ts';
import { templateOf, type Template } from '../replay/template.ts';
import { application, configMap, CONTROLLER, controller, controllerPod, project } from './argocd.ts';
import { clusterName, realisticFleet, seeded, type App, type Shape } from './fleet.ts';
import { deployment, namespace, pod } from './workloads.ts';

/** An object is a template, and the values for its gaps. Those in `shared` are the same for a whole Application. */
type State = Named & { template: Template; shared?: object; [gap: string]: unknown };

const shape = JSON.parse(process.argv[2]!) as Shape;
const fleet = realisticFleet(shape);
const startedAt = Date.now();
const createdAt = timestamp(startedAt - 30 * 86_400_000);
const changedAt = timestamp(startedAt - 86_400_000);

const APPLICATIONS = new Map(
  [...new Set(fleet.map(({ resources }) => resources))].map((count) => [
    count,
    templateOf(application(count, startedAt)),
  ]),
);
const HEALTHY = { deployment: templateOf(deployment(false)), pod: templateOf(pod(false)) };
const FAILING = { deployment: templateOf(deployment(true)), pod: templateOf(pod(true)) };
const OTHERS = { project: templateOf(project()), namespace: templateOf(namespace()) };

function uidOf(digest: string): string {
  return digest.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
}

function collection(type: Type, states: State[]) {
  for (const state of states) {
    state.digest = seeded(`${type.kind} ${state.name}`);
    state.uid = uidOf(state.digest as string);
  }
  return collectionOf(type, states, (state, version) => {
    const values = Object.assign({ version, createdAt, changedAt }, state.shared, state);
    return [Buffer.from(state.template(values as never), 'latin1')];
  });
}

function applicationState({ name, namespace, team, resources, isDegraded, isOutOfSync }: App): State {
  return {
    name,
    namespace: NAMESPACE,
    template: APPLICATIONS.get(resources)!,
    destination: namespace,
    team,
    sync: isOutOfSync ? 'OutOfSync' : 'Synced',
    health: isDegraded ? 'Degraded' : 'Healthy',
    generation: 14_400,
    reconciledAt: timestamp(startedAt - COMPARED_EVERY_MS),
  };
}

function workloadStates({ name, namespace, team, pods, isDegraded }: App): { deployment: State; pods: State[] } {
  const digest = seeded(`ReplicaSet ${name}`);
  const shared = { app: name, team, pods, hash: digest.slice(-10), ownerUid: uidOf(digest) };
  const templates = isDegraded ? FAILING : HEALTHY;
  const podName = (n: number): string => `${name}-${shared.hash}-${digest.slice(0, 4)}${n.toString(36)}`;
  return {
    deployment: { name, namespace, shared, template: templates.deployment },
    pods: indicesBelow(pods).map((n) => ({ name: podName(n), namespace, shared, template: templates.pod })),
  };
}

/** By an Application's index: its place among its cluster's Applications and Deployments, and that of its first pod. */
const places: { app: number; pod: number }[] = [];
const inArgoCd = (name: string, template: Template): State => ({ name, namespace: NAMESPACE, template });

function clusterOf(apps: App[]) {
  const pods = [inArgoCd(`${CONTROLLER}-0`, templateOf(controllerPod()))];
  const deployments = apps.map((app, place) => {
    const states = workloadStates(app);
    places[app.index] = { app: place, pod: pods.length };
    pods.push(...states.pods);
    return states.deployment;
  });
  const teams = [...new Set(apps.map(({ team }) => team))];
  const namespaces = [NAMESPACE, ...new Set(apps.map((app) => app.namespace))];
  return {
    applications: collection(TYPES.applications, apps.map(applicationState)),
    deployments: collection(TYPES.deployments, deployments),
    pods: collection(TYPES.pods, pods),
    namespaces: collection(
      TYPES.namespaces,
      namespaces.map((name) => ({ name, template: OTHERS.namespace })),
    ),
    appprojects: collection(
      TYPES.appprojects,
      teams.map((team) => inArgoCd(team, OTHERS.project)),
    ),
    configmaps: collection(TYPES.configmaps, [inArgoCd('argocd-cm', templateOf(configMap()))]),
    statefulsets: collection(TYPES.statefulsets, [inArgoCd(CONTROLLER, templateOf(controller()))]),
  };
}

const clusters = indicesBelow(shape.clusters).map((n) => clusterOf(fleet.filter(({ cluster }) => cluster === n)));

/** Each write by Argo CD also moves the generation and its time in `managedFields`. */
function compare({ index, cluster }: App, change: object = {}): LastEvent {
  const { applications } = clusters[cluster]!;
  const before = applications.at(places[index]!.app);
  const reconciledAt = Math.max(Date.parse(timestamp(Date.now())), Date.parse(before.reconciledAt as string) + 1000);
  const generation = (before.generation as number) + 1;
  applications.change(places[index]!.app, { ...change, generation, reconciledAt: timestamp(reconciledAt) });
  return { cluster: clusterName(cluster), index, reconciledAt };
}

const commands = {
  /** These Applications turn Degraded, their Deployments miss their deadline and all their pods crash. */
  fail(indices: number[]): void {
    const change = { changedAt: timestamp(Date.now()) };
    const apps = indices.map((index) => fleet[index]!);
    for (const app of apps) {
      const [{ deployments, pods }, place] = [clusters[app.cluster]!, places[app.index]!];
      for (const n of indicesBelow(app.pods)) pods.change(place.pod + n, { ...change, template: FAILING.pod });
      deployments.change(place.app, { ...change, template: FAILING.deployment });
      compare(app, { ...change, health: 'Degraded' });
    }
    for (const { pods, deployments, applications } of new Set(apps.map(({ cluster }) => clusters[cluster]!))) {
      for (const { flush } of [pods, deployments, applications]) flush();
    }
  },
  /** Gives the last event of each cluster. */
  compareAll(): LastEvent[] {
    const last = new Map(fleet.map((app) => [app.cluster, compare(app)]));
    for (const { applications } of clusters) applications.flush();
    return [...last.values()];
  },
  keepComparing(): void {
    void paced(Infinity, COMPARED_EVERY_MS / fleet.length, (turn) => {
      const app = fleet[turn % fleet.length]!;
      compare(app);
      clusters[app.cluster]!.applications.flush();
    });
  },
};

await serveClusters(clusters, commands);
