import { previewTemplate } from '../app/preview.ts';
import { loadConfig, type ConfigFlags } from '../config/load.ts';
import { issueLines, type IssueView } from '../views/issue.ts';
import { print, printJson, type OutputFlags } from './output.ts';

function messageJson({ status, title, body, links, problem }: IssueView): object {
  return { status, title, body: body ?? null, links, problem: problem ?? null };
}

function messageText(view: IssueView): string {
  return [`${view.status}: ${view.title}`, view.body ?? view.summary, ...issueLines(view)].join('\n');
}

export async function templatePreview(
  options: ConfigFlags & OutputFlags & { issue?: string },
  name?: string,
): Promise<void> {
  const views = await previewTemplate(loadConfig(options), name, options.issue);
  if (options.output === 'json') printJson({ messages: views.map(messageJson) });
  else print(views.map(messageText).join('\n\n'));
  if (views.some(({ problem }) => problem)) process.exitCode = 1;
}
