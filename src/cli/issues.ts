import { openApp } from '../app/app.ts';
import { listIssues } from '../app/issues.ts';
import { loadConfig, type ConfigFlags } from '../config/load.ts';
import { matcherOf } from './flags.ts';
import { printReport } from './issue-report.ts';
import type { OutputFlags } from './output.ts';

export async function issues(
  options: ConfigFlags & OutputFlags & { namespace?: string; all?: boolean },
  ...words: string[]
): Promise<void> {
  const config = loadConfig(options);
  const query = { ...options, match: matcherOf(words, config) };
  printReport(await listIssues(await openApp(config), query), options, config);
}
