import type { DeploymentsJson } from '../app/deployments.ts';
import { items, text, type Fields } from '../lib/fields.ts';
import { count, shortLine, someOf } from '../lib/text.ts';
import { utcTime } from '../lib/time.ts';
import { shortRepository } from '../views/deployment.ts';
import { shortRevision } from '../views/origin.ts';
import { tableText } from './output.ts';

// Prints the public JSON, so it makes no difference whether Redis or the API gave it.

const HEADER = ['SEEN (UTC)', 'SOURCE', 'REVISION', 'STATE', 'HEALTHY', 'BY', 'APPLICATIONS', 'IMAGES'];
/** Laying out a table takes all its rows at once, and no one reads more. */
const MOST_ROWS = 2000;
const NAMED = 3;

/** "shop:1.4 → 1.5": the registry and the repeated name are left to the JSON. */
function imageText({ from, to }: Fields): string {
  const [before, after] = [from, to].map((image) =>
    text(image)
      ?.split('/')
      .at(-1)
      ?.replace(/(?<=@sha256:[0-9a-f]{7})[0-9a-f]+$/, ''),
  );
  if (before && after) return `${before} → ${after.slice(after.search(/[:@]/) + 1)}`;
  return after ?? `${before} (removed)`;
}

function rowOf(deployment: Fields): string[] {
  const { seenAt, repoURL, chart, revision, rollback, state, cause, healthy, total, initiatedBy } = deployment;
  const applications = items(deployment.applications);
  const images = applications.flatMap(({ imageChanges }) => items(imageChanges).map(imageText));
  const why =
    text(cause) ??
    (deployment.uncompared && state === 'started' && healthy === total ? 'others not compared yet' : undefined);
  const cells = [
    utcTime(Date.parse(String(seenAt))).replace(' UTC', ''),
    text(chart) ?? shortRepository(text(repoURL)),
    shortRevision(String(revision)) + (rollback ? ' (rollback)' : ''),
    String(state) + (why ? ` (${why})` : ''),
    `${Number(healthy)} of ${Number(total)}`,
    text(initiatedBy),
    someOf(
      applications.map((each) => shortLine(String(each.name), 40)),
      NAMED,
    ),
    someOf([...new Set(images)], 2),
  ];
  return cells.map((cell) => cell || '-');
}

export function deploymentTable({ deployments, since }: DeploymentsJson): string {
  const rows = deployments.slice(0, MOST_ROWS).map(rowOf);
  const total = `${count(deployments.length, 'deployment')} since ${utcTime(Date.parse(since))}.`;
  if (rows.length === 0) return total;
  const rest = deployments.length > MOST_ROWS ? ` For those after the first ${MOST_ROWS}, use -o json.` : '';
  return `${tableText([HEADER, ...rows])}\n${total}${rest}`;
}
