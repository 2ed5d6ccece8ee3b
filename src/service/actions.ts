import type { Issue } from '../model/issue.ts';
import { commitChanges, liveIssue } from '../store/issues.ts';
import { targetsOf } from './receivers.ts';
import type { Runtime } from './runtime.ts';

/**
 * Applies a person's action to the live issue under a key, and returns the issue as it then is.
 * Given an `id`, it reaches only that occurrence.
 */
export async function act(
  { config, redis, queues }: Pick<Runtime, 'config' | 'redis' | 'queues'>,
  { key, id }: { key: string; id?: string },
  action: (issue: Issue) => Issue,
): Promise<Issue | undefined> {
  for (;;) {
    const before = await liveIssue(redis, key);
    if (!before || before.id !== (id ?? before.id)) return undefined;
    const after = action(before);
    if (after === before) return before;
    const live = { ...after, version: before.version + 1 };
    if (!(await commitChanges(redis, [{ key, before, live }]))) continue;
    await Promise.allSettled(targetsOf(config, live.audience).map((target) => queues.remind(target)));
    return live;
  }
}
