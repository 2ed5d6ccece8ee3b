import { fields, items, text, texts, type Fields } from '../lib/fields.ts';
import type { ApiServer } from './connect.ts';
import { ApiError } from './list.ts';
import { requestJson } from './request.ts';

/** CRDs come and go, so answers are asked for again after this long. */
const KEEP_MS = 5 * 60_000;
const TIMEOUT_MS = 10_000;

export type ApiResource = {
  group: string;
  apiVersion: string;
  kind: string;
  plural: string;
  shortNames: string[];
  namespaced: boolean;
};

/** Undefined means that the server has no such kind. A failure to find out throws. */
export type Discovery = {
  /** With no version, the first that serves the kind, in the server's order of preference. */
  byKind(kind: { group: string; kind: string; version?: string }): Promise<ApiResource | undefined>;
  /** As kubectl takes it: `Deployment`, `deployments`, `deploy` or `deployments.apps`, in any case. */
  byName(word: string): Promise<ApiResource | undefined>;
};

type Group = { name: string; versions: string[] };

export function rootOf(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}

/** The path of one object, or without a name, of the list. A cluster-scoped kind disregards the namespace. */
export function pathOf({ apiVersion, plural, namespaced }: ApiResource, namespace?: string, name?: string): string {
  const parts = [...(namespaced && namespace ? ['namespaces', namespace] : []), plural, ...(name ? [name] : [])];
  // A URL resolves these, encoded or not, and would then name another object.
  const dots = parts.find((part) => part === '.' || part === '..');
  if (dots) throw new Error(`"${dots}" is not a valid name`);
  return [rootOf(apiVersion), ...parts.map(encodeURIComponent)].join('/');
}

export function createDiscovery(api: ApiServer, signal?: AbortSignal): Discovery {
  const cache = new Map<string, { at: number; answer: Promise<Fields> }>();

  async function ask(path: string): Promise<Fields> {
    const { status, body } = await requestJson(api, { path, signal, timeoutMs: TIMEOUT_MS });
    if (status === 404) return {};
    if (status !== 200) throw new ApiError(status, body);
    if (typeof body !== 'object') throw new Error('the answer is not from a Kubernetes API');
    return fields(body);
  }

  function cached(path: string): Promise<Fields> {
    const kept = cache.get(path);
    if (kept && performance.now() - kept.at < KEEP_MS) return kept.answer;
    const answer = ask(path);
    cache.set(path, { at: performance.now(), answer });
    answer.catch(() => cache.delete(path));
    return answer;
  }

  async function groups(): Promise<Group[]> {
    const named = items((await cached('/apis')).groups).map(({ name, versions }) => ({
      name: text(name) ?? '',
      versions: items(versions).map(({ version }) => text(version) ?? ''),
    }));
    return [{ name: '', versions: ['v1'] }, ...named];
  }

  async function resourcesIn(group: string, version: string): Promise<ApiResource[]> {
    const apiVersion = group ? `${group}/${version}` : version;
    return items((await cached(rootOf(apiVersion))).resources)
      .map(({ name, kind, shortNames, namespaced }) => ({
        group,
        apiVersion,
        kind: text(kind) ?? '',
        plural: text(name) ?? '',
        shortNames: texts(shortNames),
        namespaced: namespaced === true,
      }))
      .filter(({ plural }) => !plural.includes('/'));
  }

  return {
    async byKind({ group, kind, version }) {
      const served = (await groups()).find(({ name }) => name === group)?.versions ?? [];
      for (const each of served.filter((candidate) => candidate === (version ?? candidate))) {
        const resource = (await resourcesIn(group, each)).find((candidate) => candidate.kind === kind);
        if (resource) return resource;
      }
      return undefined;
    },
    async byName(word) {
      const [name = '', ...suffix] = word.toLowerCase().split('.');
      const wanted = (await groups()).filter((group) => suffix.length === 0 || group.name === suffix.join('.'));
      // One aggregated API that is down must not hide the kinds of the others.
      const lists = await Promise.allSettled(
        wanted.flatMap((group) => group.versions.map((version) => resourcesIn(group.name, version))),
      );
      const all = lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : []));
      const resource =
        all.find(({ kind, plural }) => kind.toLowerCase() === name || plural === name) ??
        all.find(({ shortNames }) => shortNames.includes(name));
      const failure = lists.find((list) => list.status === 'rejected');
      if (!resource && failure) throw failure.reason;
      return resource;
    },
  };
}
