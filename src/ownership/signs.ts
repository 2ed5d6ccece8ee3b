import { installNamespaces } from '../argocd/install.ts';
import {
  fluxClaimsOf,
  HELM_NAMESPACE,
  HELM_RELEASE,
  INSTALLATION_ID,
  trackingIdOf,
  type FluxClaim,
  type InstanceName,
  type TrackingId,
} from '../model/claims.ts';
import { by, clustersAt, factAt, isUnreadable, type Cluster } from '../model/cluster.ts';
import { listedOn } from '../model/destination.ts';
import type { ApplicationFact, ManagerFact } from '../model/facts.ts';
import { objectKey } from '../model/resource.ts';
import { watchState } from '../model/watch.ts';
import { deploysTo, hiddenHubOf, isTrusted, managersBy, type Deployers } from './deployers.ts';
import { managerOf, type Claimant, type Sign } from './sign.ts';
import { applicationsCalled, labelValuesOf, trackingIn, trackingOf, type Tracking } from './tracking.ts';

type Query = { object: Claimant; deployers: Deployers; listers: ManagerFact[] };
type CheckResult = Pick<Sign, 'check' | 'detail'>;

/** These write the label as they render or apply, and watch nothing afterwards. */
const NOT_CONTROLLERS = /^(helm|tiller|kustomize(-v?\d.*)?|kubectl|argo-?cd|flux(cd)?)$/i;

/**
 * When several Applications have the same name, the one whose check comes first here is the most likely to be meant.
 */
const LIKELIHOOD: Sign['check'][] = [
  'recorded',
  'unreadable',
  'remote',
  'omitted',
  'elsewhere',
  'foreign',
  'not-in-force',
];

function hubOf({ cluster }: ManagerFact, { cache, cluster: own }: Deployers): Cluster {
  return cache.get(cluster) ?? own;
}

function checkWith(manager: ManagerFact, { object, deployers, listers }: Query): CheckResult {
  if (listers.includes(manager)) return { check: 'recorded' };
  const hub = hubOf(manager, deployers);
  if (isUnreadable(hub, manager)) return { check: 'unreadable' };
  if (!isTrusted(manager, hub))
    return { check: 'unreadable', detail: `${manager.kind}s in ${hub.name} cannot be read` };
  const destination = listedOn(manager);
  const targets = clustersAt(destination, hub, deployers.cache);
  if (targets.includes(deployers.cluster)) {
    if (manager.workloads) return { check: 'omitted' };
    return manager.kind === 'HelmRelease'
      ? { check: 'no-list' }
      : { check: 'unreadable', detail: 'its list is not readable' };
  }
  const mayBeHere = targets.length === 0 && (manager.workloads?.includes(objectKey(object)) ?? true);
  if (!mayBeHere) return { check: 'elsewhere', detail: targets[0]?.name ?? (destination || undefined) };
  return { check: 'remote', detail: destination ? `if so, add ${destination} to clusters[].destinations` : undefined };
}

/** Whether the Application would have been seen, if it were in this cluster. */
function isWatched({ namespace }: InstanceName, { namespaces, watchStatus, index }: Cluster): boolean {
  if (!namespaces || watchStatus.watches.every(({ kind, state }) => kind !== 'Application' || state === 'absent'))
    return true;
  return namespace ? namespaces.includes(namespace) : namespaces.some((each) => index.has(by.installHome(each)));
}

function checkAbsentApplication(instance: InstanceName, deployers: Deployers): CheckResult {
  const deployingHubs = deployers.hubs.filter((hub) => deploysTo(hub, deployers.cluster));
  const partlyWatched = (deployingHubs.length > 0 ? deployingHubs : deployers.hubs).find(
    (hub) => !isWatched(instance, hub),
  );
  const isNamed = (id: string): boolean => id.startsWith('Application/') && id.endsWith(`/${instance.name}`);
  if (deployers.hubs.some(({ unreadable }) => [...unreadable.keys()].some(isNamed))) return { check: 'unreadable' };
  const detail =
    deployers.lost ??
    deployers.unread.find(({ kind }) => kind === 'Application')?.why ??
    (partlyWatched
      ? `its namespace is not watched in ${partlyWatched.name}`
      : hiddenHubOf(deployers.cluster, deployers.cache));
  return detail ? { check: 'unreadable', detail } : { check: 'missing' };
}

/** Argo CD writes its destination's namespace into the ID of a cluster-scoped object. */
function isCopied({ madeFor }: TrackingId, object: Claimant): boolean {
  return objectKey({ ...madeFor, namespace: object.namespace && madeFor.namespace }) !== objectKey(object);
}

/** Why an install would not recognise the object's tracking ID. */
function objection({ byId, installationId }: Tracking, { annotations }: Claimant): CheckResult | undefined {
  if (!byId) return { check: 'not-in-force' };
  if (installationId === undefined || installationId === annotations?.[INSTALLATION_ID]) return undefined;
  return { check: 'foreign', detail: annotations?.[INSTALLATION_ID] };
}

function absentApplicationSign(instance: InstanceName, { object, deployers }: Query): Omit<Sign, 'source'> {
  const installs = deployers.hubs.flatMap((hub) =>
    [...installNamespaces(hub)].map((namespace) => ({ hub, namespace })),
  );
  const objections = installs.map(({ hub, namespace }) => objection(trackingIn(hub, namespace), object));
  const refusal = objections.includes(undefined) ? undefined : objections[0];
  const home = installs.length === 1 && !refusal ? installs[0]?.namespace : undefined;
  return {
    manager: { kind: 'Application', namespace: instance.namespace ?? home ?? '', name: instance.name },
    counts: !refusal,
    ...(refusal ?? checkAbsentApplication(instance, deployers)),
  };
}

function trackingIdSign(id: TrackingId, query: Query): Sign {
  const { object, deployers } = query;
  const signFor = (app: ApplicationFact, hub: Cluster): Omit<Sign, 'source'> => {
    const refusal = objection(trackingOf(app, hub), object);
    if (refusal?.check === 'foreign') {
      return {
        manager: { kind: 'Application', namespace: id.instance.namespace ?? '', name: id.instance.name },
        counts: false,
        ...refusal,
      };
    }
    return { manager: managerOf(app), fact: app, counts: !refusal, ...(refusal ?? checkWith(app, query)) };
  };
  const among = (hubs: Iterable<Cluster>): Omit<Sign, 'source'> | undefined =>
    [...hubs]
      .flatMap((hub) => applicationsCalled(id.instance, hub).map((app) => signFor(app, hub)))
      .sort((a, b) => LIKELIHOOD.indexOf(a.check) - LIKELIHOOD.indexOf(b.check))[0];
  // A hub that refers to this cluster by a name missing from `destinations` is not in `hubs`, so try every cluster.
  const onUnknownHub = (): Omit<Sign, 'source'> | undefined => {
    const sign = among(deployers.cache.values());
    return sign?.check === 'remote' ? sign : undefined;
  };
  const sign = among(deployers.hubs) ?? onUnknownHub() ?? absentApplicationSign(id.instance, query);
  if (!isCopied(id, object)) return { ...sign, source: 'tracking-id' };
  return {
    ...sign,
    source: 'tracking-id',
    counts: false,
    check: 'copied',
    detail: `${id.madeFor.kind} ${id.madeFor.name}`,
  };
}

/** Charts set the same label, so it counts only for an Application that lists the object. */
function labelSigns({ object: { labels }, deployers, listers }: Query): Sign[] {
  return listers.flatMap((app): Sign[] => {
    if (!labels || app.kind !== 'Application') return [];
    const hub = hubOf(app, deployers);
    const { byLabel, labelKeys } = trackingOf(app, hub);
    const values = labelValuesOf(app, hub);
    if (!labelKeys.some((key) => values.includes(labels[key] ?? ''))) return [];
    const check = byLabel ? 'recorded' : 'not-in-force';
    return [{ manager: managerOf(app), fact: app, source: 'instance-label', counts: byLabel, check }];
  });
}

function fluxSign(claim: FluxClaim, query: Query): Sign {
  const { cluster, cache } = query.deployers;
  const { kind, namespace, name } = claim;
  const common = { source: 'flux-labels', counts: true } as const;
  const fact =
    factAt(cluster, kind, namespace, name) ??
    [...cache.values()].map((other) => factAt(other, kind, namespace, name)).find((other) => other?.remote);
  if (fact) return { ...common, manager: managerOf(fact), fact, ...checkWith(fact, query) };
  if (isUnreadable(cluster, claim)) return { ...common, manager: claim, check: 'unreadable' };
  const state = watchState(cluster.watchStatus, kind, namespace);
  const unread = query.deployers.unread.find((each) => each.kind === kind);
  const isAbsent =
    !unread && cluster.watchStatus.watches.some((watch) => watch.kind === kind && watch.state === 'absent');
  if (state === 'live' || isAbsent) return { ...common, manager: claim, check: 'missing' };
  const detail = unread?.why ?? `${kind}s in ${cluster.name}/${namespace} are not watched`;
  return { ...common, manager: claim, check: 'unreadable', detail };
}

/** While a comparison fails, Argo CD gives every entry a status, so copies look like the objects that it manages. */
function listSign(fact: ManagerFact, claim: Sign | undefined): Sign {
  const sign: Sign = { manager: managerOf(fact), fact, source: 'list', counts: true, check: 'recorded' };
  const isDoubtful =
    claim?.check === 'copied' && claim.fact === fact && fact.kind === 'Application' && fact.sync === 'Unknown';
  return isDoubtful ? { ...sign, counts: false, check: 'unreadable', detail: 'but its comparison has failed' } : sign;
}

/** All the evidence about one object: lists first, then its claims. */
export function signsOf(object: Claimant, deployers: Deployers): Sign[] {
  const key = objectKey(object);
  const listers = [...managersBy(deployers, (destination) => by.listing(destination, key))];
  const query = { object, deployers, listers };
  const id = trackingIdOf(object);
  const idSign = id && trackingIdSign(id, query);
  const signs = [
    ...listers.map((lister) => listSign(lister, idSign)),
    ...fluxClaimsOf(object).map((claim) => fluxSign(claim, query)),
    ...(idSign ? [idSign] : []),
    ...labelSigns(query),
  ];

  const release = object.annotations?.[HELM_RELEASE];
  if (release) {
    // Flux installs through Helm, and Argo CD takes over from it, so these annotations count only if no other sign
    // does.
    const counts = !signs.some((sign) => sign.counts);
    const manager = { kind: 'Helm', namespace: object.annotations?.[HELM_NAMESPACE] ?? '', name: release } as const;
    signs.push({ manager, source: 'helm-annotations', check: 'no-list', counts });
  }
  const controller = object.labels?.['app.kubernetes.io/managed-by'];
  if (controller && !NOT_CONTROLLERS.test(controller)) {
    const manager = { kind: 'Controller', namespace: '', name: controller } as const;
    signs.push({ manager, source: 'managed-by', check: 'no-list', counts: false });
  }
  return signs;
}
