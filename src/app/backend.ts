import type { Action } from '../model/acknowledgement.ts';
import type { Grouping, Outcome } from '../model/history.ts';
import type { NotChecked } from '../model/issue.ts';
import type { Matcher, Silence } from '../model/settings.ts';
import type { HistoryJson } from '../views/history.ts';
import type { IssueRow } from '../views/issue-row.ts';
import type { SilenceJson } from '../views/json.ts';
import type { ReportJson } from '../views/report.ts';
import type { Paging } from './cursors.ts';
import type { DeploymentsJson } from './deployments.ts';
import type { Block } from './explain/blocks.ts';
import type { RouteTestJson } from './explain/test-route.ts';
import type { IssueQuery } from './issues.ts';
import type { MessageJson } from './preview.ts';

export type Page<Item> = { issues: Item[]; notChecked: NotChecked[]; total: number; next: string | null };

/** The fields of an issue's JSON that an action changes. It has all the others too. */
export type ActedOn = { ack: { by: string; name: string | null } | null; snoozedUntil: string | null };

/** `since` and `until` are as they were typed. */
type RangeQuery = { match: Matcher; since?: string; until?: string };

type NewSilence = Pick<Silence, 'match' | 'comment' | 'start'> & { for: number };

/**
 * All that can be asked of the store, with the API's JSON for answers. `storeBackend` does the work, for the API's
 * routes and for a command that has Redis. With `--server`, a command has `remoteBackend`, which calls those routes.
 */
export type Backend = {
  /** With no `limit`, every page as one. */
  issues(query: IssueQuery & Partial<Paging>): Promise<Page<object>>;
  issueRows(query: IssueQuery & Partial<Paging>): Promise<Page<IssueRow>>;
  explain(typed: string, namespace?: string): Promise<object>;
  explainBlocks(typed: string, namespace?: string): Promise<{ blocks: Block[] }>;
  act(key: string, action: Action): Promise<ActedOn>;
  silences(): Promise<{ silences: SilenceJson[] }>;
  addSilence(silence: NewSilence): Promise<SilenceJson & { matched: number }>;
  removeSilence(id: string): Promise<SilenceJson>;
  /** Every page, and at least one. */
  history(query: RangeQuery & Partial<Paging> & { outcome?: Outcome }): AsyncGenerator<HistoryJson, void>;
  report(query: RangeQuery & { by: Grouping }): Promise<ReportJson>;
  /** With no `limit`, all of them, and no `next`. */
  deployments(query: Omit<RangeQuery, 'until'> & Partial<Paging>): Promise<DeploymentsJson & { next?: string | null }>;
  digest(): Promise<object>;
  digestText(): Promise<{ text: string }>;
  sendDigests(): Promise<{ sent: string[]; failures: string[] }>;
  testRoute(issue: { key: string } | { match: Matcher }): Promise<RouteTestJson>;
  previewTemplate(query: { template?: string; issue?: string }): Promise<{ messages: MessageJson[] }>;
};
