import type { FC, PropsWithChildren } from 'hono/jsx';
import { shortLine } from '../../lib/text.ts';
import { formatAge } from '../../lib/time.ts';
import type { Action } from '../../model/acknowledgement.ts';
import { LOCAL_DESTINATION } from '../../model/destination.ts';
import type { Occurrence } from '../../model/history.ts';
import type { Issue } from '../../model/issue.ts';
import { affectedText, issueView, nameOf, takenBy, type IssueView, type Tone } from '../../views/issue.ts';
import { issuePath } from '../../views/page-link.ts';
import { showable } from '../../views/showable.ts';
import { teamsOf } from '../../views/team.ts';
import { paged } from './pager.tsx';
import { Ago, Badge, elementId, Notice, number } from './parts.tsx';
import type { Visit } from './request.ts';
import { FilterChip } from './search.tsx';

const TEAMS_SHOWN = 3;

/** A hand edit that self-heal undid was never open, so it is not called resolved. */
export function statusOf({ selfHealed }: Occurrence, { tone, status }: IssueView): { tone: Tone; text: string } {
  return selfHealed ? { tone: 'info', text: 'Self-healed' } : { tone, text: status };
}

/** It names the occurrence, so that a page that was left open cannot act on a recurrence. */
export const ActionForm: FC<PropsWithChildren<{ issue: Issue; action: Action['do']; url: URL }>> = (props) => (
  <form class="in-place joined" method="post" action={`/actions/${props.action}`}>
    <input type="hidden" name="occurrence" value={props.issue.id} />
    <input type="hidden" name="back" value={props.url.pathname + props.url.search} />
    {props.children}
  </form>
);

export const StateBadges: FC<{ issue: Issue; now: number }> = ({ issue, now }) => {
  const { state, dueAt, ack, snooze, silence, clearSince, flapping } = issue;
  const isLive = state !== 'resolved';
  const badges: [Tone, string | false | undefined][] = [
    ['neutral', state === 'pending' && (dueAt > now ? `Pending, opens in ${formatAge(dueAt - now)}` : 'Pending')],
    ['info', ack && takenBy(ack)],
    ['neutral', isLive && snooze && snooze.until > now && `Snoozed for ${formatAge(snooze.until - now)}`],
    ['neutral', isLive && silence && 'Silenced'],
    ['neutral', isLive && clearSince !== undefined && `Clear for ${formatAge(now - clearSince)}`],
    ['neutral', flapping && 'Flapping'],
  ];
  return <>{badges.map(([tone, text]) => text && <Badge tone={tone}>{text}</Badge>)}</>;
};

/** Each leads to the list at `url`, narrowed to that value. */
export const PlaceChips: FC<{ issue: Issue; url: URL; hasClusters: boolean }> = ({ issue, url, hasClusters }) => {
  const { project, destination } = issue.routingLabels;
  const teams = teamsOf(issue);
  return (
    <>
      {teams.slice(0, TEAMS_SHOWN).map((team) => (
        <FilterChip url={url} name="team" value={team} />
      ))}
      {teams.length > TEAMS_SHOWN && <small>and {teams.length - TEAMS_SHOWN} more</small>}
      {project && project !== 'default' && <FilterChip url={url} name="project" value={project} />}
      {destination && destination !== LOCAL_DESTINATION && (
        <FilterChip url={url} name="destination" value={destination} />
      )}
      {hasClusters && issue.subject.cluster && <FilterChip url={url} name="cluster" value={issue.subject.cluster} />}
    </>
  );
};

type RowsProps = {
  issues: Issue[];
  visit: Visit;
  /** By key, how many issues each covers. */
  covers?: Map<string, number>;
  /** The rows are part of another page, so they have no button, and their filters lead to the list of issues. */
  isNested?: boolean;
};

const Row: FC<Omit<RowsProps, 'issues'> & { issue: Issue }> = ({ issue, visit, covers, isNested }) => {
  const { url, status, canAct } = visit;
  const view = issueView(issue, status.now);
  const { tone, text } = statusOf(issue, view);
  const name = shortLine(nameOf(issue), 120);
  const covered = covers?.get(issue.key);
  const Heading = isNested ? 'h3' : 'h2';
  return (
    <li id={elementId(issue.id)} class={`row ${tone}`}>
      <div>
        <div class="line">
          <Badge tone={tone}>{text}</Badge>
          <Heading>
            <a href={issuePath(issue.id)}>
              {name} <span class="reason">{shortLine(issue.reason, 80)}</span>
            </a>
          </Heading>
          {issue.resolvedAt !== undefined && (
            <small>
              ended <Ago at={issue.resolvedAt} now={status.now} />
            </small>
          )}
        </div>
        <p class="summary">{view.summary}</p>
        <div class="line">
          <StateBadges issue={issue} now={status.now} />
          {issue.affected > 1 && <Badge tone="neutral">{affectedText(issue)}</Badge>}
          {covered && issue.affected <= 1 && <Badge tone="neutral">Covers {number(covered)} more</Badge>}
          {issue.coveredBy && !isNested && <Badge tone="neutral">Part of a wider issue</Badge>}
          <PlaceChips issue={issue} url={isNested ? new URL('/', url) : url} hasClusters={status.clusters.length > 1} />
        </div>
      </div>
      {canAct && !isNested && issue.state === 'open' && !issue.ack && (
        <ActionForm issue={issue} action="ack" url={url}>
          <button aria-label={`Acknowledge ${view.title}`}>Acknowledge</button>
        </ActionForm>
      )}
    </li>
  );
};

export const IssueRows: FC<RowsProps> = ({ issues, ...props }) => {
  const shown = showable(issues, props.visit.status.now);
  return (
    <>
      {shown.notChecked.map(({ what, why }) => (
        <Notice tone="warning">{shortLine(`${what}: ${why}`, 400)}</Notice>
      ))}
      <ol class="card rows">
        {shown.issues.map((issue) => (
          <Row issue={issue} {...props} />
        ))}
      </ol>
    </>
  );
};

export const PagedIssueRows: FC<RowsProps> = ({ issues, ...props }) => {
  const { shown, pager } = paged(issues, props.visit.url);
  return (
    <>
      <IssueRows issues={shown} {...props} />
      {pager}
    </>
  );
};
