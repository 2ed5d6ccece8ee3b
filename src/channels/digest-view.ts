import type { Digest, DigestCoverage, DigestSection, Share } from '../model/digest.ts';
import type { Subject } from '../model/issue.ts';
import { count } from '../model/wording.ts';
import { issueView, type Tone } from './issue-view.ts';
import { shortLine } from './text.ts';

export type DigestEntry = { tone: Tone; label: string; text: string; key?: string; subject?: Subject };

/** `more` counts the entries that are not listed. */
export type DigestPart = { title: string; entries: DigestEntry[]; more: number };

/** What every channel says in a digest, as bounded plain lines. */
export type DigestView = { tone: Tone; headline: string; period: string; parts: DigestPart[] };

const MOST_LISTED = 50;

/** Lists up to `most` entries in each part. */
export function digestView(digest: Digest, most = Infinity): DigestView {
  const issues = (title: string, section: DigestSection): DigestPart =>
    part(
      title,
      section.total,
      section.issues.slice(0, most).map((issue) => {
        const { tone, status, summary, key } = issueView(issue, digest.to);
        const taken = issue.ack && issue.state !== 'resolved' ? ', acknowledged' : '';
        return { tone, label: status + taken, text: shortLine(summary, 300), key, subject: issue.subject };
      }),
    );
  const notChecked = digest.notChecked
    .slice(0, most)
    .map(({ what, why }): DigestEntry => ({ tone: 'neutral', label: shortLine(what, 150), text: shortLine(why, 300) }));
  return {
    ...verdict(digest),
    period: periodOf(digest),
    parts: [
      issues('New', digest.opened),
      issues('Still open', digest.stillOpen),
      issues('Ended', digest.resolved),
      ...(digest.coverage ? [coveragePart(digest.coverage, most)] : []),
      part('Not checked', digest.notChecked.length, notChecked),
    ].filter(({ entries, more }) => entries.length + more > 0),
  };
}

/** Renders the fullest view that `fits`. Totals stay true however few entries are listed. */
export function fitDigest<T>(digest: Digest, render: (view: DigestView) => T, fits: (rendered: T) => boolean): T {
  const lists = [
    digest.opened.issues,
    digest.stillOpen.issues,
    digest.resolved.issues,
    digest.coverage?.worst ?? [],
    digest.notChecked,
  ];
  const longest = Math.max(...lists.map((list) => list.length));
  for (let most = Math.min(longest, MOST_LISTED); ; most = Math.floor(most * 0.8)) {
    const rendered = render(digestView(digest, most));
    if (most === 0 || fits(rendered)) return rendered;
  }
}

function part(title: string, total: number, entries: DigestEntry[]): DigestPart {
  return { title: `${title} (${total})`, entries, more: Math.max(0, total - entries.length) };
}

/** Rounded down, so that 100% means all. */
function shareText({ managed, judged }: Share): string {
  return `${Math.floor((100 * managed) / judged)}% (${managed} of ${count(judged, 'workload')})`;
}

function coveragePart(coverage: DigestCoverage, most: number): DigestPart {
  const entries = coverage.worst
    .slice(0, most)
    .map((share): DigestEntry => ({
      tone: 'neutral',
      label: shortLine(`${share.cluster}/${share.namespace}`, 130),
      text: shareText(share),
    }));
  const complete: DigestEntry = { tone: 'good', label: 'Every namespace that could be checked', text: '100%' };
  return {
    title: `Managed by GitOps: ${shareText(coverage)}`,
    entries: coverage.incomplete === 0 ? [complete] : entries,
    more: coverage.incomplete - entries.length,
  };
}

function verdict({ opened, stillOpen, resolved, notChecked }: Digest): { tone: Tone; headline: string } {
  const ended = resolved.total > 0 ? `, ${resolved.total} ended` : '';
  const gaps = notChecked.filter(({ harmless }) => !harmless).length;
  const unseen = gaps > 0 ? `; ${count(gaps, 'thing')} not checked` : '';
  if (opened.total + stillOpen.total > 0) {
    const critical = [...opened.issues, ...stillOpen.issues].some(({ severity }) => severity === 'critical');
    const headline = `${opened.total + stillOpen.total} open (${opened.total} new)${ended}${unseen}`;
    return { tone: critical ? 'critical' : 'warning', headline };
  }
  if (unseen) return { tone: 'neutral', headline: `Nothing open in what could be checked${ended}${unseen}` };
  return { tone: 'good', headline: `All clear: nothing open${ended}` };
}

function periodOf({ from, to, timezone }: Digest): string {
  const clock = new Intl.DateTimeFormat('en-GB', { timeZone: timezone, dateStyle: 'medium', timeStyle: 'short' });
  return `${clock.format(from)} to ${clock.format(to)} (${timezone})`;
}
