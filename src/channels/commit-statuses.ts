import { text } from '../lib/fields.ts';
import { DAY } from '../lib/time.ts';
import type { ArgoCdUrl } from '../model/argocd.ts';
import type { RateLimit } from '../model/delivery.ts';
import { isFullSha } from '../model/deployment-record.ts';
import type { Deployment } from '../model/deployment.ts';
import { argocdLink } from '../views/argocd-link.ts';
import { commitStatusesOf, type CommitState, type CommitStatus } from '../views/commit-status.ts';
import {
  attempt,
  fingerprint,
  sharedLimit,
  type Channel,
  type DeliveryError,
  type Message,
  type MessageRef,
} from './channel.ts';

export type Commit = { repository: string; sha: string };

/** A status in its host's own terms. Only GitLab has a `pipeline`. */
export type Status = { name: string; state: string; description: string; url?: string; pipeline?: number };

/** `isPrivate` is true only if the host says so. */
type Shown = { statuses: Status[]; isPrivate: boolean };

/** What GitHub and GitLab each provide. Both calls throw only `DeliveryError`. */
export type GitHost = {
  states: Record<CommitState, string>;
  rateLimit: RateLimit;
  repositoryOf(repoURL: string): string | undefined;
  /** The commit's latest statuses, oldest first. None, if the host does not let us read them. */
  read(commit: Commit): Promise<Shown>;
  write(commit: Commit, status: Status, before: Status | undefined): Promise<void>;
};

/** `showNames` treats a public repository as a private one. */
type Showing = { argocdUrl?: ArgoCdUrl; showNames?: boolean };

/** GitLab's limit. */
const LONGEST_URL = 255;
/** Otherwise every commit that a repository has ever refused would be tried each minute, under the shared rate limit. */
const RETRIED_FOR = DAY;

const PAGE_SIZE = 100;
const MOST_PAGES = 10;

/** `read` is given the query of a page. On GitLab, every job of every pipeline of a commit is a status. */
export async function allPages<Item>(read: (query: string) => Promise<Item[]>): Promise<Item[]> {
  const all: Item[] = [];
  for (let page = 1; page <= MOST_PAGES && all.length === (page - 1) * PAGE_SIZE; page++)
    all.push(...(await read(`per_page=${PAGE_SIZE}&page=${page}`)));
  return all;
}

/** From the fields of a host's answer. */
export function statusIn(name: unknown, state: unknown, description: unknown): Status {
  return { name: text(name) ?? '', state: text(state) ?? '', description: text(description) ?? '' };
}

function linkOf({ applications }: CommitStatus, argocdUrl: ArgoCdUrl | undefined): string | undefined {
  const [first, another] = applications.filter(({ subject }) => subject.kind === 'Application');
  const link = first && argocdLink(argocdUrl, another ? { ...first.subject, kind: '' } : first.subject);
  return link && link.length <= LONGEST_URL ? link : undefined;
}

/** The ref holds each status that was set, as `NAME: "STATE DESCRIPTION"`. */
function statusesIn(ref: MessageRef): Status[] {
  return Object.entries(ref).map(([name, shown]) => {
    const [state = '', ...words] = shown.split(' ');
    return { name, state, description: words.join(' ') };
  });
}

function lastChangeOf({ seenAt, applications }: Deployment): number {
  return applications.reduce((last, each) => Math.max(last, each.endedAt ?? each.startedAt ?? each.seenAt), seenAt);
}

/** By rate limit, when the writes so far would have ended at its steady rate. */
const writtenUntil = new Map<string, number>();

/** The notifier counts calls, but one call writes a status for each environment. */
async function turnToWrite({ name, every, burst }: RateLimit): Promise<void> {
  const now = performance.now();
  const until = Math.max(writtenUntil.get(name) ?? 0, now) + every;
  writtenUntil.set(name, until);
  const waitMs = until - now - burst * every;
  if (waitMs > 0) await new Promise((resolve) => setTimeout(resolve, waitMs));
}

/** Each call brings a commit's statuses up to date. It reads them first, so a call that is repeated posts nothing. */
export function statusChannel(receiver: string, host: GitHost, { argocdUrl, showNames }: Showing): Channel {
  const { states, rateLimit } = host;

  function wantedFor(deployment: Deployment, earlier: Status[], hasNames: boolean): Status[] {
    const show = (cluster: string): string =>
      hasNames && !/[:/]/.test(cluster) ? cluster : `cluster-${fingerprint(cluster).slice(0, 6)}`;
    const wanted = commitStatusesOf(deployment, show).map((status): Status => ({
      name: ['driftbell', receiver, status.environment].filter(Boolean).join('/'),
      state: states[status.state],
      description: status.description,
      url: hasNames ? linkOf(status, argocdUrl) : undefined,
    }));
    // An Application can move to another environment, or be routed elsewhere, while its status is pending.
    const left = earlier
      .filter(({ state }) => state === states.waiting || state === states.deploying)
      .filter(({ name }) => !wanted.some((status) => status.name === name))
      .map(({ name }) => ({ name, state: states.abandoned, description: 'No longer followed under this name' }));
    return [...wanted, ...left];
  }

  async function setStatuses(commit: Commit, deployment: Deployment, ref: MessageRef): Promise<MessageRef> {
    const earlier = statusesIn(ref);
    const { statuses, isPrivate } = await host.read(commit);
    const shown = new Map([...earlier, ...statuses].map((status) => [status.name, status]));
    const wanted = wantedFor(deployment, earlier, isPrivate || showNames === true);
    for (const status of wanted) {
      const before = shown.get(status.name);
      if (before?.state !== status.state || before.description !== status.description) {
        await turnToWrite(rateLimit);
        await host.write(commit, status, before);
      }
    }
    return Object.fromEntries(wanted.map(({ name, state, description }) => [name, `${state} ${description}`]));
  }

  function send(ref: MessageRef, { content, now }: Message): Promise<MessageRef> {
    return attempt(async () => {
      if (content.kind !== 'deployment') throw new Error('this channel takes only deployments');
      const { deployment } = content;
      const { repoURL, chart, revision: sha } = deployment;
      const repository = repoURL && !chart && isFullSha(sha) ? host.repositoryOf(repoURL) : undefined;
      if (!repository) return ref;
      return setStatuses({ repository, sha }, deployment, ref).catch((error: DeliveryError) => {
        const isRefused = error.failure?.kind === 'permanent' && error.failure.isAboutMessage;
        if (isRefused && now - lastChangeOf(deployment) > RETRIED_FOR) return ref;
        throw error;
      });
    });
  }

  return {
    post: (message) => send({}, message),
    update: send,
    followUp: send,
    ...sharedLimit(rateLimit.name, rateLimit),
  };
}
