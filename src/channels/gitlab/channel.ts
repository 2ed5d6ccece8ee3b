import { fields, items, number, numeric, texts } from '../../lib/fields.ts';
import type { ArgoCdUrl } from '../../model/argocd.ts';
import { failed, ok, type Check } from '../../model/check.ts';
import { fingerprint, type Channel } from '../channel.ts';
import { allPages, statusChannel, statusIn, type Commit, type GitHost, type Status } from '../commit-statuses.ts';
import { gitHostApi, isSuccess, type GitHostApi } from '../git-host-api.ts';
import { repositoryPath, type Served } from '../repository.ts';
import type { GitLabReceiver } from './module.ts';

/** Far below the 2,000 requests a minute that gitlab.com allows a user. */
const PACE = { every: 250, burst: 20 };

function limitOf({ apiUrl, token }: GitLabReceiver): string {
  return `gitlab ${fingerprint(`${apiUrl} ${token}`)}`;
}

function apiOf(name: string, options: GitLabReceiver): GitHostApi {
  return gitHostApi(name, options.apiUrl, limitOf(options), 'a role that may push to the branch');
}

export function servedBy({ apiUrl, repositories }: GitLabReceiver): Served {
  const { hostname, pathname } = new URL(apiUrl);
  const hosts = hostname === 'gitlab.com' ? [hostname, 'altssh.gitlab.com'] : [hostname];
  return { hosts, root: pathname.slice(0, -'/api/v4'.length), repositories };
}

export function gitlabChannel(receiver: string, options: GitLabReceiver, argocdUrl?: ArgoCdUrl): Channel {
  const api = apiOf(`GitLab ${receiver}`, options);
  const served = servedBy(options);
  const headers = { 'private-token': options.token };
  const projectOf = (repository: string): string => `/projects/${encodeURIComponent(repository)}`;

  const get = async (repository: string, path: string): Promise<unknown> =>
    (await api.call(projectOf(repository) + path, headers)).json;

  async function post({ repository, sha }: Commit, { name, state, description, url, pipeline }: Status): Promise<void> {
    const body = { state, name, description, target_url: url, pipeline_id: pipeline };
    const answer = await api.call(`${projectOf(repository)}/statuses/${sha}`, headers, body);
    // The status is pending or running already, and its end will be taken.
    const isThere = answer.status === 400 && answer.raw.includes('Cannot transition status');
    if (!isSuccess(answer) && !isThere) throw api.refusal(answer, repository);
  }

  const host: GitHost = {
    states: { waiting: 'pending', deploying: 'running', succeeded: 'success', failed: 'failed', abandoned: 'canceled' },
    rateLimit: { name: limitOf(options), ...PACE },
    repositoryOf: (repoURL) => repositoryPath(repoURL, served),
    async read({ repository, sha }) {
      const { visibility } = fields(await get(repository, ''));
      const path = `/repository/commits/${sha}/statuses`;
      const all = await allPages(async (query) => items(await get(repository, `${path}?${query}`)));
      const statuses = all
        .sort((a, b) => numeric(a.id) - numeric(b.id))
        .map((each) => ({ ...statusIn(each.name, each.status, each.description), pipeline: number(each.pipeline_id) }));
      return { statuses, isPrivate: visibility === 'private' || visibility === 'internal' };
    },
    async write(commit, wanted, before) {
      // Otherwise it goes to the commit's newest pipeline, and the one that it began in never ends.
      const status = { ...wanted, pipeline: before?.pipeline };
      // GitLab lets no unfinished status become pending, even to reword it. One that has ended can begin again.
      if (status.state === 'pending' && (before?.state === 'pending' || before?.state === 'running'))
        await post(commit, { ...status, state: 'canceled' });
      await post(commit, status);
    },
  };
  return statusChannel(receiver, host, { argocdUrl, showNames: options.showNames });
}

/** It only reads. Project and group tokens answer at this address too. */
export async function checkGitLab(receiver: string, options: GitLabReceiver): Promise<Check> {
  const name = `${receiver}: GitLab`;
  const { host, hostname } = new URL(options.apiUrl);
  const api = apiOf(host, options);
  try {
    const answer = await api.call('/personal_access_tokens/self', { 'private-token': options.token });
    if (!isSuccess(answer)) throw api.refusal(answer);
    return texts(fields(answer.json).scopes).includes('api')
      ? ok(name, `the token has the scope api, for repositories on ${hostname}`)
      : failed(name, 'the token may not write statuses', 'Make one with the scope api.');
  } catch (error) {
    return failed(name, (error as Error).message, 'Check the network, its apiUrl and its token.');
  }
}
