import { factsInUtc, type IssueView } from './issue-view.ts';

/** What follows the title and summary wherever an issue is told in plain text. */
export function issueLines(view: IssueView, link?: string): string[] {
  return [
    ...factsInUtc(view).map(({ label, value }) => `${label}: ${value}`),
    ...(view.action ? [`What to do: ${view.action}`] : []),
    ...view.details.map((line) => `- ${line}`),
    ...(link ? [`Argo CD: ${link}`] : []),
    `Key: ${view.key}`,
  ];
}
