import { createPrivateKey } from 'node:crypto';
import { fields, number, text } from '../../lib/fields.ts';
import { MINUTE } from '../../lib/time.ts';
import { fingerprint } from '../channel.ts';
import { gitHostApi, isSuccess, type Answer, type GitHostApi } from '../git-host-api.ts';
import type { GitHubApp, GitHubReceiver } from './module.ts';

type GitHubApi = Pick<GitHostApi, 'refusal'> & {
  /** Names the rate limit of its credentials. */
  limit: string;
  /** With the token, or as the App itself. */
  call(path: string, body?: object): Promise<Answer>;
  /** With the token, or as the App's installation there. `path` follows that of the repository. */
  callIn(repository: string, path: string, body?: object): Promise<Answer>;
};

/** An installation's token lasts an hour. */
const TOKEN_KEPT_MS = 50 * MINUTE;

function headersOf(token: string): Record<string, string> {
  return { authorization: `Bearer ${token}`, accept: 'application/vnd.github+json' };
}

/** Dated a minute back, as GitHub advises, for clocks that differ. It may last ten minutes at most. */
async function jwtOf({ id, privateKey }: GitHubApp): Promise<string> {
  const { SignJWT } = await import('jose/jwt/sign');
  const now = Math.floor(Date.now() / 1000);
  return new SignJWT({ iss: id, iat: now - 60, exp: now + 8 * 60 })
    .setProtectedHeader({ alg: 'RS256', typ: 'JWT' })
    .sign(createPrivateKey(privateKey));
}

/** api.github.com serves github.com, and api.NAME.ghe.com serves NAME.ghe.com. Any other API serves its own host. */
export function hostsOf(apiUrl: string): string[] {
  const { hostname } = new URL(apiUrl);
  if (hostname === 'api.github.com') return ['github.com', 'www.github.com', 'ssh.github.com'];
  return [/^api\.([\w-]+\.ghe\.com)$/.exec(hostname)?.[1] ?? hostname];
}

export function githubApi(name: string, { apiUrl, token = '', app }: GitHubReceiver): GitHubApi {
  const limit = `github ${fingerprint(`${apiUrl} ${app?.id ?? token}`)}`;
  const api = gitHostApi(name, apiUrl, limit, 'the right to write commit statuses');
  /** By the account that owns the repository, since an App has one installation in each. */
  const tokens = new Map<string, { token: string; until: number }>();

  const call = async (path: string, body?: object): Promise<Answer> =>
    api.call(path, headersOf(app ? await jwtOf(app) : token), body);

  async function installationOf(repository: string): Promise<number> {
    const answer = await call(`/repos/${repository}/installation`);
    const id = number(fields(answer.json).id);
    if (!isSuccess(answer) || id === undefined) throw api.refusal(answer, repository);
    return id;
  }

  async function installationToken(owner: string, repository: string): Promise<string> {
    const kept = tokens.get(owner);
    if (kept && performance.now() < kept.until) return kept.token;
    const id = app?.installationId ?? (await installationOf(repository));
    // Whatever else the App may do, this token can only set statuses.
    const answer = await call(`/app/installations/${id}/access_tokens`, { permissions: { statuses: 'write' } });
    const made = text(fields(answer.json).token);
    if (!made) throw api.refusal(answer, app?.installationId ? undefined : repository);
    tokens.set(owner, { token: made, until: performance.now() + TOKEN_KEPT_MS });
    return made;
  }

  async function callIn(repository: string, path: string, body?: object): Promise<Answer> {
    if (!app) return call(`/repos/${repository}${path}`, body);
    const [owner = ''] = repository.split('/');
    const asInstallation = async (): Promise<Answer> =>
      api.call(`/repos/${repository}${path}`, headersOf(await installationToken(owner, repository)), body);
    const answer = await asInstallation();
    if (answer.status !== 401) return answer;
    tokens.delete(owner);
    return asInstallation();
  }

  return { limit, call, callIn, refusal: (answer, repository) => api.refusal(answer, repository) };
}
