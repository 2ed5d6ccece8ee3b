import { openApp } from '../app/app.ts';
import { explain } from '../app/explain/explain.ts';
import { explanationJson, type Explanation } from '../app/explain/issue.ts';
import { loadConfig, type ConfigFlags } from '../config/load.ts';
import { utcTime } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import type { NotChecked } from '../model/issue.ts';
import { acknowledgementLine, detailLines, personName, summaryOf } from '../views/issue.ts';
import { destinationText, sourcesText } from '../views/origin.ts';
import { paint, print, printJson, screenOf, wrap, type OutputFlags, type Screen } from './output.ts';

const LABEL_WIDTH = 12;

type Section = [label: string, lines: string[]];

function given(line: string | undefined): string[] {
  return line === undefined ? [] : [line];
}

function noteLines(notes: NotChecked[]): string[] {
  return notes.map(({ what, why }) => `${what}: ${why}`);
}

function block(heading: string, sections: Section[], screen: Screen): string {
  const rows = sections.flatMap(([label, lines]) =>
    lines
      .flatMap((line) => wrap(line, screen.width - LABEL_WIDTH))
      .map((line, index) => (index === 0 ? `  ${label}` : '').padEnd(LABEL_WIDTH) + line),
  );
  return [paint(screen, 'bold', wrap(heading, 1000).join(' ')), ...rows].join('\n');
}

function issueBlock(
  { issue, why, timer, route, deliveries, timeline }: Explanation,
  now: number,
  screen: Screen,
): string {
  const deliveryLines = deliveries.flatMap(({ receiver, next, history }) => [
    ...history.map(({ at, did, error }) => `${receiver}: ${utcTime(at)}, ${did}${error ? ` (${error})` : ''}`),
    `${receiver}: next, ${next}`,
  ]);
  const sections: Section[] = [
    ['What', [summaryOf(issue, now), ...detailLines(issue).map((line) => `- ${line}`)]],
    ['Runs on', given(destinationText(issue))],
    ['Source', given(sourcesText(issue))],
    ['Next', issue.state === 'resolved' ? [] : [issue.description.action]],
    ['Told', [why, ...given(acknowledgementLine(issue))]],
    ['Timer', [timer]],
    ['Route', route.why],
    ['Delivery', deliveryLines],
    [
      'Timeline',
      timeline.map(({ at, what, ...who }) => `${utcTime(at)}: ${who.by ? `${personName(who)} ` : ''}${what}`),
    ],
    ['Key', [issue.key]],
  ];
  return block(`${issue.reason}: ${issue.severity}, ${issue.state}`, sections, screen);
}

export async function explainCommand(
  options: ConfigFlags & OutputFlags & { namespace?: string },
  typed: string,
): Promise<void> {
  if (!typed.includes('/'))
    throw new UserError(`"${typed}" is neither an issue's key nor KIND/NAME. Try Application/${typed}.`);
  const config = loadConfig(options);
  const explained = await explain(await openApp(config), typed, options.namespace);
  const { now, objects, explanations, hasIssue, notChecked, ownNotes } = explained;
  if (options.output === 'json')
    return printJson({
      objects,
      issues: explanations.map((each) => explanationJson(each, now, config)),
      notChecked,
    });
  const screen = screenOf(process.stdout, process.env);
  const disabled = Object.entries(config.rules).flatMap(([reason, rule]) => {
    const isVaried = rule?.overrides?.some(({ enabled }) => enabled === (rule.enabled === false));
    return isVaried ? `${reason} (for some; see its overrides)` : rule?.enabled === false ? reason : [];
  });
  const nothing: Section[] = [
    ['Told', ['Nothing about it is pending or open, and nothing has ended in the last 15 days.']],
    ['Disabled', disabled.length > 0 ? [disabled.join(', ')] : []],
    ['Unseen', noteLines(notChecked.filter((note) => !ownNotes.includes(note)).slice(0, 10))],
  ];
  const blocks = [
    ...objects.map(({ subject, facts }) => block(subject, [['Facts', facts]], screen)),
    ...(ownNotes.length > 0 ? [block('Not checked', [['Why', noteLines(ownNotes)]], screen)] : []),
    ...(hasIssue ? explanations.map((each) => issueBlock(each, now, screen)) : [block('No issue', nothing, screen)]),
  ];
  print(blocks.join('\n\n'));
}
