import { DAY } from '../lib/time.ts';
import { gapsAmong, type Issue, type NotChecked, type Severity } from './issue.ts';
import type { Matcher } from './settings.ts';

/** `total` counts every issue of the section. `issues` holds the first few, and none of the `covered` ones. */
export type DigestSection = { total: number; covered: number; issues: Issue[] };

/** `judged` is the number of workloads checked, which leaves out the exempt ones. */
export type Share = { managed: number; judged: number };

export type NamespaceCoverage = Share & { cluster: string; namespace: string };

/** The totals are over all `namespaces`. `gaps` holds the first few of the `withGaps` that are not wholly managed. */
export type DigestCoverage = Share & {
  namespaces: number;
  withGaps: number;
  gaps: NamespaceCoverage[];
};

/** `day` is a date in the digest's time zone. `open` is null for a day on which nothing was seen. */
type TrendDay = { day: string; open: number | null };

/** Each open issue is in exactly one of `opened`, `stillOpen`, `muted` and `blindSpots`. */
export type Digest = {
  from: number;
  to: number;
  timezone: string;
  /** The teams that its match names, if any. */
  team?: string;
  /** Opened since `from`, worst first. */
  opened: DigestSection;
  /** Oldest first. */
  stillOpen: DigestSection;
  /** Snoozed or silenced. The one whose mute ends soonest is first. */
  muted: DigestSection;
  /** The `ignore` category. */
  blindSpots: DigestSection;
  resolved: DigestSection;
  /** More issues ended than the store keeps, so `resolved.total` is a lower bound. */
  resolvedOverflow: boolean;
  /** These two count the open issues that no other covers. */
  bySeverity: Record<Severity, number>;
  byReason: { reason: string; open: number }[];
  coverage: DigestCoverage | null;
  /** The ignore rules in force, in a sentence or two. */
  ignoreRules: string | null;
  /** The first few, harmless ones last. `unlistedGaps` counts the rest that are not harmless. */
  notChecked: NotChecked[];
  unlistedGaps: number;
  /** Oldest first, ending today. */
  trend: TrendDay[];
};

export type DigestRequest = { from: number; to: number; timezone: string; match: Matcher };

/** What only the store remembers: the issues that ended in the period, and how many were open on each day. */
export type Past = { resolved: Issue[]; resolvedOverflow: boolean; openOn: Map<string, number> };

export const SECTIONS = ['opened', 'stillOpen', 'muted', 'blindSpots', 'resolved'] as const;

const TREND_DAYS = 14;

export function causesIn({ total, covered }: DigestSection): number {
  return total - covered;
}

/** The open issues that no other covers. */
export function openIn({ opened, stillOpen, muted, blindSpots }: Digest): number {
  return causesIn(opened) + causesIn(stillOpen) + causesIn(muted) + causesIn(blindSpots);
}

export function coveredIn({ opened, stillOpen, muted, blindSpots }: Digest): number {
  return opened.covered + stillOpen.covered + muted.covered + blindSpots.covered;
}

export function gapsIn({ notChecked, unlistedGaps }: Digest): number {
  return gapsAmong(notChecked).length + unlistedGaps;
}

export function isQuiet(digest: Digest): boolean {
  return openIn(digest) + digest.resolved.total + gapsIn(digest) === 0;
}

/** The same digest with up to `most` rows in each list, and the same totals. */
export function abridged(digest: Digest, most: number): Digest {
  const { coverage, notChecked } = digest;
  const short = {
    ...digest,
    coverage: coverage && { ...coverage, gaps: coverage.gaps.slice(0, most) },
    notChecked: notChecked.slice(0, most),
    unlistedGaps: gapsIn({ ...digest, notChecked: notChecked.slice(most) }),
  };
  for (const name of SECTIONS) short[name] = { ...digest[name], issues: digest[name].issues.slice(0, most) };
  return short;
}

/** Such as 2026-03-02. The Swedish locale is used because it writes dates in that form. */
export function dayOf(at: number, timeZone: string): string {
  // The first use of a locale takes 6 MB.
  if (timeZone === 'UTC') return new Date(at).toISOString().slice(0, 10);
  return new Date(at).toLocaleDateString('sv-SE', { timeZone });
}

/** Oldest first. Counted on the calendar, since a day on which the clocks change is not 24 hours long. */
export function trendDays(now: number, timezone: string): string[] {
  const today = Date.parse(dayOf(now, timezone));
  return Array.from({ length: TREND_DAYS }, (_, index) => dayOf(today - (TREND_DAYS - 1 - index) * DAY, 'UTC'));
}
