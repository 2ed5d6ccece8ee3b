import type { Config } from '../config/schema.ts';
import { unknownTemplate } from '../config/templates.ts';
import { capitalised } from '../lib/text.ts';
import { UserError } from '../lib/user-error.ts';
import type { Issue } from '../model/issue.ts';
import { customOf, type CustomSettings } from '../views/custom.ts';
import { exampleIssue, resolvedExample } from '../views/example-issue.ts';
import { issueView, type IssueView } from '../views/issue.ts';

async function storedIssue(config: Config, key: string): Promise<Issue> {
  const { issueWithKey, openApp, snapshot } = await import('./app.ts');
  return issueWithKey(await snapshot(await openApp(config)), key);
}

/** The message for a stored issue, or for an example while it is open and once it has ended. Nothing is sent. */
export async function previewTemplate(config: Config, name?: string, key?: string): Promise<IssueView[]> {
  const mistake = unknownTemplate(name, config.templates);
  if (mistake) throw new UserError(capitalised(mistake));
  const now = Date.now();
  const issues = key === undefined ? [exampleIssue(now), resolvedExample(now)] : [await storedIssue(config, key)];
  return issues.map((issue) => issueView(issue, now, customOf(issue, now, config, name)));
}

/** For `config check`: the links and templates that fail on the example issue, or on its end. */
export function templateWarnings(config: Config): string[] {
  const now = Date.now();
  const problemOf = (settings: CustomSettings, name?: string): string[] => {
    const problem = [exampleIssue(now), resolvedExample(now)]
      .map((issue) => customOf(issue, now, settings, name)?.problem)
      .find(Boolean);
    return problem ? [`On an example issue: ${problem}`] : [];
  };
  const names = Object.keys(config.templates);
  return [...problemOf(config), ...names.flatMap((name) => problemOf({ ...config, links: [] }, name))];
}
