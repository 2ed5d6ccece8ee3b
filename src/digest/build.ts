import type { Engine } from '../engine/engine.ts';
import { fitsAny } from '../lib/glob.ts';
import { groupBy } from '../lib/multimap.ts';
import { isMuted } from '../model/acknowledgement.ts';
import {
  abridged,
  trendDays,
  type Digest,
  type DigestRequest,
  type DigestSection,
  type Past,
} from '../model/digest.ts';
import { causesAmong, worstFirst, type Issue, type Severity } from '../model/issue.ts';
import type { Matcher } from '../model/settings.ts';
import { isVisible } from '../model/watch.ts';
import { definitionOf } from '../rules/registry.ts';
import { showableDigest } from '../views/showable.ts';
import { selected, teamsOf } from '../views/team.ts';
import { coverageFor, ignoreRulesText, notCheckedFor } from './coverage.ts';

const ROWS_PER_SECTION = 25;

type Order = (a: Issue, b: Issue) => number;

const oldestFirst: Order = (a, b) => a.firstSeen - b.firstSeen || worstFirst(a, b);
const backAt = ({ snooze, silence }: Issue): number => Math.max(snooze?.until ?? 0, silence?.until ?? 0);
const soonestBackFirst: Order = (a, b) => backAt(a) - backAt(b) || worstFirst(a, b);

/** An issue that is not among the `causes` is only counted. If the matcher leaves its cause out, it is listed. */
function section(issues: Issue[] | undefined, causes: Set<Issue>, order: Order): DigestSection {
  const { length: total } = issues ?? [];
  const listed = (issues ?? []).filter((issue) => causes.has(issue));
  return { total, covered: total - listed.length, issues: listed.sort(order) };
}

function sectionFor(issue: Issue, from: number): 'muted' | 'blindSpots' | 'opened' | 'stillOpen' {
  if (isMuted(issue)) return 'muted';
  return definitionOf(issue.reason).digestSection ?? ((issue.openedAt ?? 0) > from ? 'opened' : 'stillOpen');
}

function countsOf(open: Issue[]): Pick<Digest, 'bySeverity' | 'byReason'> {
  const at = (severity: Severity): number => open.filter((issue) => issue.severity === severity).length;
  return {
    bySeverity: { critical: at('critical'), warning: at('warning'), info: at('info') },
    byReason: [...groupBy(open, ({ reason }) => reason)]
      .map(([reason, { length }]) => ({ reason, open: length }))
      .sort((a, b) => b.open - a.open || (a.reason < b.reason ? -1 : 1)),
  };
}

function trendOf(engine: Engine, { openOn }: Past, { to, timezone, match }: DigestRequest): Digest['trend'] {
  return trendDays(to, timezone).map((day, index, days) => ({
    day,
    open: (index === days.length - 1 ? openNow(engine, match) : undefined) ?? openOn.get(day) ?? null,
  }));
}

function openIssues({ issueIndex }: Engine): Issue[] {
  return [...issueIndex.byKey.values()].filter(({ state }) => state === 'open');
}

/** Found in one pass, so that counting for every team costs no more than counting for the fleet. */
export function openByTeam(engine: Engine): Map<string, Issue[]> {
  const byTeam = new Map(Object.keys(engine.settings.teams).map((team): [string, Issue[]] => [team, []]));
  for (const issue of openIssues(engine)) for (const team of teamsOf(issue)) byTeam.get(team)?.push(issue);
  return byTeam;
}

export function buildDigest(engine: Engine, past: Past, request: DigestRequest): Digest {
  const { match, from, to, timezone } = request;
  const open = selected(openIssues(engine), match);
  const ended = selected(past.resolved, match);
  const causes = new Set(causesAmong(open));
  const bySection = groupBy(open, (issue) => sectionFor(issue, from));
  const whole: Digest = {
    from,
    to,
    timezone,
    team: match.team?.join(', '),
    opened: section(bySection.get('opened'), causes, worstFirst),
    stillOpen: section(bySection.get('stillOpen'), causes, oldestFirst),
    muted: section(bySection.get('muted'), causes, soonestBackFirst),
    blindSpots: section(bySection.get('blindSpots'), causes, oldestFirst),
    resolved: section(ended, new Set(causesAmong(ended)), worstFirst),
    resolvedOverflow: past.resolvedOverflow,
    ...countsOf([...causes]),
    coverage: coverageFor(engine, match),
    ignoreRules: ignoreRulesText(engine, match),
    notChecked: notCheckedFor(engine, match).sort((a, b) => Number(a.harmless ?? false) - Number(b.harmless ?? false)),
    unlistedGaps: 0,
    trend: trendOf(engine, past, request),
  };
  return showableDigest(abridged(whole, ROWS_PER_SECTION));
}

/** Undefined while none of the matcher's clusters is visible, since a count of zero would look healthy. */
export function openNow(engine: Engine, match: Matcher, among = openIssues(engine)): number | undefined {
  const clusters = [...engine.cache.values()].filter(({ name }) => !match.cluster || fitsAny(match.cluster, name));
  if (!clusters.some(({ watchStatus }) => isVisible(watchStatus))) return undefined;
  return causesAmong(selected(among, match)).length;
}
