import { applyAction } from '../engine/acknowledgements.ts';
import { notifyOptionsFor, teamsActedFor, type Action, type Actor } from '../model/acknowledgement.ts';
import { keyOfOccurrence, type Change, type Issue } from '../model/issue.ts';
import { receiverNamed } from '../model/settings.ts';
import { isSummaryId } from '../model/summary.ts';
import { withStateOfTeams } from '../model/team-states.ts';
import { enqueueReceivers } from '../notify/receivers.ts';
import { commitChanges, liveIssues } from '../store/issues.ts';
import { untilReplicated } from '../store/replicas.ts';
import { memberIds } from '../store/summaries.ts';
import { noSuchIssue, type App } from './app.ts';

/** A key names whichever occurrence is live. An ID names only its own, so an old button cannot act on a recurrence. */
type IssueRefs = { keys: string[] } | { ids: string[] };

const BATCH = 1000;
/** Each retry of one issue means that another writer changed it within one round trip. */
const MOST_CONFLICTS = 20;

/** The teams for which a click counts, if it was made at the address of a receiver that was chosen for some teams. */
function teamsAt(address: string | undefined, issue: Issue, { config }: App): string[] | undefined {
  const receiver = address && issue.receivers.find((name) => receiverNamed(config, name)?.address === address);
  return receiver ? teamsActedFor(notifyOptionsFor(issue, receiver)) : undefined;
}

/** A batch is stored whole or not at all, so after a conflict it is halved, and a busy issue holds up only itself. */
async function storeBatch(
  redis: App['redis'],
  keys: string[],
  fits: (issue: Issue) => boolean,
  apply: (issue: Issue) => Issue,
): Promise<Issue[]> {
  for (let conflicts = 0; conflicts < MOST_CONFLICTS; conflicts++) {
    const results = (await liveIssues(redis, keys)).filter(fits).map((before) => {
      const after = apply(before);
      return { key: before.key, before, live: after === before ? before : { ...after, version: before.version + 1 } };
    });
    const changes: Change[] = results.filter(({ before, live }) => live !== before);
    if (changes.length === 0 || (await commitChanges(redis, changes))) return results.map(({ live }) => live);
    if (keys.length === 1) continue;
    const halves = [keys.slice(0, keys.length >> 1), keys.slice(keys.length >> 1)];
    return (await Promise.all(halves.map((half) => storeBatch(redis, half, fits, apply)))).flat();
  }
  throw new Error(`${keys[0]} changed during each of ${MOST_CONFLICTS} tries`);
}

/**
 * Stores a person's action on the Redis primary, and returns the live issues that it was aimed at, as that person
 * then sees them. `address` is that of the receiver whose message was clicked. Storing it again with the same `now`
 * changes nothing.
 */
export async function storeAction(
  app: App,
  refs: IssueRefs,
  action: Action,
  actor: Actor,
  now: number,
  address?: string,
): Promise<Issue[]> {
  const ids = 'ids' in refs && new Set(refs.ids);
  const keys = 'ids' in refs ? [...new Set(refs.ids.map(keyOfOccurrence))] : refs.keys;
  const fits = ({ id }: Issue): boolean => !ids || ids.has(id);
  const apply = (issue: Issue): Issue => applyAction(issue, action, actor, now, teamsAt(address, issue, app));
  const issues: Issue[] = [];
  for (let start = 0; start < keys.length; start += BATCH) {
    issues.push(...(await storeBatch(app.redis, keys.slice(start, start + BATCH), fits, apply)));
  }
  return issues.map((issue) => {
    const teams = teamsAt(address, issue, app);
    return teams ? withStateOfTeams(issue, teams) : issue;
  });
}

/** Never rejects: the workers find what an action made due even if these jobs are lost. */
export async function enqueueUpdates(app: App, issues: Issue[]): Promise<void> {
  const names = issues.flatMap(({ receivers }) => receivers);
  await enqueueReceivers(app, names).catch(() => {});
}

/** Stores a person's action so that a failover keeps it, and has the messages updated. */
export async function act(app: App, refs: IssueRefs, action: Action, actor: Actor, address?: string): Promise<Issue[]> {
  const issues = await storeAction(app, refs, action, actor, Date.now(), address);
  await untilReplicated(app.redis);
  await enqueueUpdates(app, issues);
  return issues;
}

/** Acts on whichever occurrence of a key is live. */
export async function actOnKey(app: App, key: string, action: Action, actor: Actor): Promise<Issue> {
  const [issue] = await act(app, { keys: [key] }, action, actor);
  if (!issue) throw noSuchIssue(key);
  return issue;
}

/** What a message is about: one occurrence, or every member of a summary. */
export async function issuesOfMessage({ redis }: App, id: string): Promise<IssueRefs> {
  return { ids: isSummaryId(id) ? await memberIds(redis, id) : [id] };
}
