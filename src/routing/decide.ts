import { severityRank, type Issue, type Severity } from '../model/issue.ts';

/** What one receiver was last shown of one occurrence. */
export type Shown = {
  /** Where the message is, in the channel's terms. */
  ref: Record<string, string>;
  /** The part that must reach the reader at once. */
  status: string;
  /** The part that may lag. */
  detail: string;
  /** The highest severity that the receiver was notified of. */
  notified: Severity;
  at: number;
};

export type Decision =
  | { do: 'post' }
  | { do: 'update' }
  | { do: 'followUp'; note: string }
  | { do: 'wait'; until: number; because: string }
  | { do: 'skip'; because: string };

/** A growing rollup would otherwise be edited at every look, and Slack allows 50 edits a minute in all. */
const DETAIL_EDIT_GAP = 10_000;

export function appearanceOf(issue: Issue): Pick<Shown, 'status' | 'detail'> {
  return {
    status: JSON.stringify([issue.state, issue.reason, issue.severity, issue.ack?.by]),
    detail: JSON.stringify([issue.story, issue.affected]),
  };
}

/** Compares what a receiver was shown with what is true now. */
export function decide(issue: Issue, shown: Shown | undefined, now: number): Decision {
  if (!shown) return issue.coveredBy ? { do: 'skip', because: `covered by ${issue.coveredBy}` } : { do: 'post' };
  const speaks = issue.state === 'open' && !issue.coveredBy;
  if (speaks && severityRank(issue.severity) > severityRank(shown.notified)) {
    return { do: 'followUp', note: `Now ${issue.severity}` };
  }
  const { status, detail } = appearanceOf(issue);
  if (status !== shown.status) return { do: 'update' };
  if (detail === shown.detail) return { do: 'skip', because: 'up to date' };
  const until = shown.at + DETAIL_EDIT_GAP;
  return now >= until ? { do: 'update' } : { do: 'wait', until, because: 'edits are merged' };
}
