import type { EvidenceRequest } from './evidence.ts';
import type { Fact } from './facts.ts';
import type {
  Description,
  IssueDestination,
  NotChecked,
  Reason,
  Resolution,
  RoutingLabels,
  Severity,
  Source,
  Subject,
} from './issue.ts';
import type { Onset, Transitions } from './transitions.ts';

/** A problem that a rule has found. `R` is the reasons that the rule declares, so the compiler refuses any other. */
export type Finding<R extends Reason = Reason> = {
  reason: R;
  subject: Subject;
  routingLabels: RoutingLabels;
  /** The Application that it is routed like, if that is not its subject. */
  application?: Subject;
  destination?: IssueDestination;
  source?: Source;
  description: Description;
  /** When the fault began, if known and the result has no transitions. By default, it began when we first saw it. */
  onset?: Onset;
  /** Overrides the configured timer. */
  wait?: number;
  /** The timer counts from here when that is later than the onset. */
  timerFrom?: number;
  /** When the finding could change with no new fact. */
  reviewAt?: number;
  /** Replaces the reason's default, but not a configured severity. */
  severity?: Severity;
  /** Keeps the issue pending, even if its timer has run out. */
  held?: boolean;
  /** Evidence that is to be read if the issue opens. */
  evidenceToRead?: EvidenceRequest;
  affected?: number;
  /** What a rollup counts. Their overrides apply to it before they have issues of their own. */
  objects?: Fact[];
  causeKeys?: string[];
  /** Of the error that it reports. Three objects that share one are rolled up, if their rule is in `MEMBER_RULES`. */
  signatures?: string[];
  /** Evidence is read by this time, even if the issue opens later. */
  evidenceBy?: number;
  /** As on the issue. */
  followsMembers?: boolean;
  rewordedAt?: number;
  laterSignatures?: string[];
};

export type Answer<R extends Reason = Reason> =
  | { answer: 'found'; finding: Finding<R> }
  /** `settle` asks for a longer wait than `resolveAfter`. */
  | { answer: 'clear'; settle?: number }
  | { answer: 'unknown'; reviewAt?: number }
  | { answer: 'gone'; resolution: Exclude<Resolution, 'recovered'> };

/** A rule's answer for one key. */
export type Result<R extends Reason = Reason> = Answer<R> & {
  key: string;
  uid?: string;
  transitions?: Transitions;
  frozenBy?: string;
};

export type Evaluation<R extends Reason = Reason> = {
  results: Result<R>[];
  /** The answer for each issue of the scope that has no result. By default, such an issue is left as it is. */
  otherwise?: Answer<R>;
  /** When the answer could change with no new fact. The engine tracks the issues' own timers, so leave those out. */
  evaluateAt?: number;
  notChecked?: NotChecked[];
  /** The objects on which the rule threw. They are logged and tried again, and count as not checked. */
  failures?: NotChecked[];
};

export const CLEAR: Answer<never> = { answer: 'clear' };
export const UNKNOWN: Answer<never> = { answer: 'unknown' };
export const DELETED: Answer<never> = { answer: 'gone', resolution: 'deleted' };
export const REPLACED: Answer<never> = { answer: 'gone', resolution: 'replaced' };
export const EXCLUDED: Answer<never> = { answer: 'gone', resolution: 'excluded' };

export function found<R extends Reason>(finding: Finding<R>): Answer<R> {
  return { answer: 'found', finding };
}
