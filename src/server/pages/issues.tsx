import type { FC } from 'hono/jsx';
import type { Listed } from '../../app/issue-order.ts';
import { findIssues } from '../../app/issues.ts';
import { fitsAny } from '../../lib/glob.ts';
import { memoized, perObject } from '../../lib/memo.ts';
import { oneOf } from '../../lib/schema.ts';
import { capitalised, count, shortLine } from '../../lib/text.ts';
import { UserError } from '../../lib/user-error.ts';
import { isMuted } from '../../model/acknowledgement.ts';
import { causesAmong, gapsAmong, SEVERITIES, type Issue } from '../../model/issue.ts';
import { teamsOf } from '../../views/team.ts';
import { PagedIssueRows } from './issue-row.tsx';
import type { Page } from './layout.tsx';
import { Card, Empty, number, Tabs } from './parts.tsx';
import { changed, orMistake, valueOf, type Visit } from './request.ts';
import { filtered, mistakePage, Search, searchOf, termsOf } from './search.tsx';

const TABS = { open: 'Open', unattended: 'Unattended', pending: 'Pending' };
type Tab = keyof typeof TABS;
const TAB_NAMES = Object.keys(TABS) as Tab[];

const FACETS = ['reason', 'team', 'destination', 'cluster'] as const;
const VALUES_SHOWN = 8;
const ROWS_IN_VIEW = 5;

/** What an issue has for each of the counts. */
type Values = Record<(typeof FACETS)[number] | 'severity' | 'cause', string[]>;

/** What the page counts of an issue. */
type Counted = Pick<Issue, 'key' | 'coveredBy' | 'state' | 'severity'> & {
  issue: Issue;
  isUnattended: boolean;
  values: Values;
};

/** Most issues have the same values as many others, so they share one object and are counted together. */
const sharedValues = memoized((json) => JSON.parse(json) as Values, 10_000);

/** Remembered, because every refresh goes through all the issues several times. */
const countedOf = perObject(({ issue }: Listed): Counted => {
  const { key, coveredBy, state, severity, reason, subject, routingLabels } = issue;
  const own: Values = {
    reason: [reason],
    team: teamsOf(issue),
    destination: routingLabels.destination ? [routingLabels.destination] : [],
    cluster: subject.cluster ? [subject.cluster] : [],
    severity: [severity],
    cause: coveredBy ? [coveredBy] : [],
  };
  const values = sharedValues(JSON.stringify(own));
  return { key, coveredBy, state, severity, issue, isUnattended: !issue.ack && !isMuted(issue), values };
});

const tallyOf = perObject((issues: Counted[]) => {
  const tally = new Map<Values, number>();
  for (const { values } of issues) tally.set(values, (tally.get(values) ?? 0) + 1);
  return tally;
});

function countBy(issues: Counted[], name: keyof Values): Map<string, number> {
  const counts = new Map<string, number>();
  for (const [values, amount] of tallyOf(issues))
    for (const value of values[name]) counts.set(value, (counts.get(value) ?? 0) + amount);
  return counts;
}

/** No one has been told of a pending cause, so it hides no open issue. */
function causesByTab(issues: Counted[]): Record<Tab, Counted[]> {
  const open = causesAmong(issues.filter(({ state }) => state === 'open'));
  return {
    open,
    unattended: open.filter(({ isUnattended }) => isUnattended),
    pending: causesAmong(issues).filter(({ state }) => state === 'pending'),
  };
}

const SeverityTiles: FC<{ issues: Counted[]; url: URL }> = ({ issues, url }) => {
  const counts = countBy(issues, 'severity');
  return (
    <nav class="tiles" aria-label="Severity">
      {SEVERITIES.toReversed().map((severity) => {
        const isChosen = termsOf(url).includes(`severity=${severity}`);
        return (
          <a
            class={`card tile ${counts.has(severity) ? severity : 'neutral'}`}
            href={filtered(url, 'severity', isChosen ? undefined : severity)}
            aria-current={isChosen ? 'true' : undefined}
          >
            <b>{number(counts.get(severity) ?? 0)}</b> {capitalised(severity)}
          </a>
        );
      })}
    </nav>
  );
};

const Facets: FC<{ issues: Counted[]; url: URL }> = ({ issues, url }) => (
  <aside id="counts" class="stack" aria-label="Narrow the list">
    {FACETS.map((key) => {
      const counts = [...countBy(issues, key)].sort((a, b) => b[1] - a[1]);
      if (counts.length < (key === 'reason' ? 1 : 2)) return undefined;
      return (
        <Card title={`By ${key}`}>
          <ul class="facet">
            {counts.slice(0, VALUES_SHOWN).map(([value, amount]) => (
              <li>
                <a href={filtered(url, key, value)}>
                  {shortLine(value, 80)} <b>{number(amount)}</b>
                </a>
              </li>
            ))}
          </ul>
          {counts.length > VALUES_SHOWN && <small>and {number(counts.length - VALUES_SHOWN)} more</small>}
        </Card>
      );
    })}
  </aside>
);

const NoIssues: FC<{ visit: Visit; tab: Tab }> = ({ visit: { url, status }, tab }) => {
  const isDoubtful = status.problems.length > 0;
  const gaps = gapsAmong(status.notChecked).length;
  if (termsOf(url).length > 0)
    return (
      <Empty title={`No ${tab} issue matches`} isDoubtful={isDoubtful}>
        <a href={changed(url, { q: '' })}>Clear the search</a>
      </Empty>
    );
  if (gaps > 0)
    return (
      <Empty title={`Nothing is ${tab} in what was checked`} isDoubtful={isDoubtful}>
        <a href="/status">See what is not checked</a>
      </Empty>
    );
  return (
    <Empty title={`Nothing is ${tab}`} tone={tab === 'open' ? 'good' : 'neutral'} isDoubtful={isDoubtful}>
      Driftbell is watching {count(status.clusters.length, 'cluster')}.
    </Empty>
  );
};

export async function issuesPage(visit: Visit): Promise<Page> {
  const { app, url, status } = visit;
  const tab = valueOf('state', oneOf('state', TAB_NAMES), url.searchParams.get('state') ?? 'open');
  const box = <Search url={url} label="Search the issues" example="A word, or team=payments" />;
  const search = await orMistake(() => searchOf(visit));
  if (search instanceof UserError) return mistakePage('Issues', box, search);

  // The tiles count every severity, whichever of them is chosen.
  const { severity: wanted = ['*'], ...match } = search.match;
  const severities = SEVERITIES.filter((severity) => fitsAny(wanted, severity));
  const chosen = (issues: Counted[]): Counted[] =>
    severities.length === SEVERITIES.length ? issues : issues.filter(({ severity }) => severities.includes(severity));
  const issues = (await findIssues(app, { match, q: search.q })).list.map(countedOf);
  const causes = causesByTab(issues);
  const rows = chosen(causes[tab]);
  const tabs = TAB_NAMES.map((name) => ({
    text: `${TABS[name]} ${number(chosen(causes[name]).length)}`,
    href: changed(url, { state: name === 'open' ? '' : name }),
    isCurrent: name === tab,
  }));
  const content = (
    <>
      <div class="line apart">
        <h1>Issues</h1>
        <Tabs label="State" choices={tabs} />
      </div>
      {causes[tab].length > 0 && <SeverityTiles issues={causes[tab]} url={url} />}
      {box}
      {rows.length === 0 ? (
        <NoIssues visit={visit} tab={tab} />
      ) : (
        <div id="list" class="columns">
          <div class="stack">
            {rows.length > ROWS_IN_VIEW && (
              <a id="jump" class="jump" href="#counts">
                Narrow by reason, team or place
              </a>
            )}
            <PagedIssueRows issues={rows.map(({ issue }) => issue)} visit={visit} covers={countBy(issues, 'cause')} />
          </div>
          <Facets issues={rows} url={url} />
        </div>
      )}
    </>
  );
  const mark = status.problems.length > 0 ? '(?) ' : rows.length > 0 ? `(${number(rows.length)}) ` : '';
  return { title: `${mark}Issues`, section: 'Issues', content };
}
