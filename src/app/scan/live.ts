import type { Config } from '../../config/schema.ts';
import { createTracker } from '../../kinds/tracker.ts';
import { connect, type ApiServer } from '../../kube/connect.ts';
import { ApiError, listPages } from '../../kube/list.ts';
import { watchSources, type WatchSource } from '../../kube/sources.ts';
import { failureOf } from '../../kube/watch.ts';
import { UserError } from '../../lib/user-error.ts';
import { isManagerKind, type Fact, type FactKind } from '../../model/facts.ts';
import { isVisible, type Watch } from '../../model/watch.ts';
import { clusterReader } from '../../watcher/evidence/gather.ts';
import type { IssueList } from '../issue-list.ts';
import { cannotReadCluster } from '../unreadable-cluster.ts';
import { evaluateListings, type ClusterListing } from './evaluate.ts';

type OnProgress = (cluster: string, kind: FactKind, read: number) => void;

type LiveScan = { now: number; namespace?: string; progress: OnProgress };

type ConfiguredScan = LiveScan & Pick<Config, 'errorText' | 'customRules'>;
type Visit = ConfiguredScan & { api: ApiServer; cluster: string };
type Listing = { watch: Watch; facts: Fact[] };

/** `failure` says why no rule could run on the cluster, and what to do about it. */
type LiveListing = ClusterListing & { failure?: string };

const FORBIDDEN = 'forbidden; ask for the right to list them';

async function listFacts(
  { api, cluster, now, progress, errorText, customRules }: Visit,
  { kind, source }: WatchSource,
): Promise<Pick<Watch, 'unreadable'> & { facts: Fact[] }> {
  const tracker = createTracker(cluster, kind, errorText, customRules);
  const facts: Fact[] = [];
  let [read, pages] = [0, 0];
  for await (const { items, endsPage } of listPages(api, source)) {
    read += items.length;
    // A list of one page shows no progress.
    if (endsPage && ++pages > 1) progress(cluster, kind, read);
    for (const { fact } of items.flatMap((item) => tracker.saw(item, { now, watched: false })))
      if (fact) facts.push(fact);
  }
  return { facts, unreadable: tracker.unreadable() };
}

/** A list that fails part way gives no facts, as rollups would count from a part of the fleet. */
async function list(visit: Visit, wanted: WatchSource): Promise<Listing> {
  const watch = { kind: wanted.kind, namespace: wanted.namespace, since: visit.now };
  try {
    const { facts, ...unread } = await listFacts(visit, wanted).catch((error: unknown) => {
      // The snapshot behind the pages was compacted.
      if (error instanceof ApiError && error.status === 410) return listFacts(visit, wanted);
      throw error;
    });
    return { watch: { ...watch, ...unread, state: 'live' }, facts };
  } catch (error) {
    const { kind, why } = failureOf(error);
    if (kind === 'unreachable') return { watch: { ...watch, state: 'blind', why }, facts: [] };
    return { watch: { ...watch, state: kind, why: kind === 'forbidden' ? FORBIDDEN : undefined }, facts: [] };
  }
}

/** Rollups need the whole fleet, so the namespace asked for is listed alone only when the rest is forbidden. */
async function listWhatWeMay(visit: Visit, wanted: WatchSource): Promise<Listing[]> {
  const whole = await list(visit, wanted);
  const { namespace } = visit;
  if (whole.watch.state !== 'forbidden' || namespace === undefined || wanted.namespace !== undefined) return [whole];
  const narrower = watchSources({ namespaces: [namespace] }).find(({ kind }) => kind === wanted.kind);
  if (narrower?.namespace === undefined) return [whole];
  const part = await list(visit, narrower);
  if (part.watch.state === 'live') {
    return [part, { facts: [], watch: { ...whole.watch, why: `forbidden outside the namespace ${namespace}` } }];
  }
  return [{ facts: [], watch: { ...part.watch, namespace: undefined } }];
}

function unreadable(cluster: string, why: string, now: number): LiveListing {
  const watch: Watch = {
    kind: 'Application',
    state: 'blind',
    since: now,
    why: `the whole cluster is left out. ${why}`,
  };
  return { cluster, watches: [watch], facts: [], failure: why };
}

async function listCluster(settings: Config['clusters'][number], scan: ConfiguredScan): Promise<LiveListing> {
  const cluster = settings.name;
  const api = await connect(settings).catch((error: unknown) => {
    if (error instanceof UserError) return error;
    throw error;
  });
  if (api instanceof UserError) return unreadable(cluster, api.message, scan.now);

  const listings: Listing[] = [];
  const watches = (): Watch[] => listings.map(({ watch }) => watch);
  for (const wanted of watchSources(settings)) {
    listings.push(...(await listWhatWeMay({ ...scan, api, cluster }, wanted)));
    if (isVisible({ watched: true, watches: watches() })) continue;
    return unreadable(cluster, cannotReadCluster(api, watches().at(-1)?.why ?? ''), scan.now);
  }
  return { cluster, watches: watches(), facts: listings.flatMap(({ facts }) => facts), read: clusterReader(api) };
}

/** Why finding no issue would mean nothing, if that is so. */
function whyNothingWasSeen(clusterListings: LiveListing[], namespace: string | undefined): string | undefined {
  const watches = clusterListings.flatMap((each) => each.watches);
  const states = watches.filter(({ kind }) => kind === 'Application').map(({ state }) => state);
  if (states.includes('live')) return undefined;
  const failed = clusterListings.find(({ failure }) => failure);
  if (failed) return clusterListings.length > 1 ? `${failed.cluster}: ${failed.failure}` : failed.failure;
  if (states.includes('forbidden')) {
    const where = namespace === undefined ? '' : ` in ${namespace} too`;
    return `Listing Applications is forbidden${where}. Ask for "list" on applications.argoproj.io, or give -n the namespace that holds yours.`;
  }
  if (watches.some(({ kind, state }) => state === 'live' && isManagerKind(kind))) return undefined;
  return 'Found neither Argo CD nor Flux to read. Choose the cluster that runs it with --context.';
}

/** Lists every configured cluster once, and evaluates what it holds. */
export async function scanClusters(config: Config, scan: LiveScan): Promise<IssueList> {
  const clusterListings = await Promise.all(
    config.clusters.map((cluster) =>
      listCluster(cluster, { ...scan, errorText: config.errorText, customRules: config.customRules }),
    ),
  );
  if (!config.evidence.enabled) for (const each of clusterListings) delete each.read;
  const report = await evaluateListings(clusterListings, config, scan.now, scan.namespace);
  const why = report.issues.length === 0 && whyNothingWasSeen(clusterListings, scan.namespace);
  if (why) throw new UserError(why);
  return report;
}
