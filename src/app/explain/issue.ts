import type { Redis } from 'ioredis';
import type { Config } from '../../config/schema.ts';
import type { Engine } from '../../engine/engine.ts';
import { formatAge, utcTime } from '../../lib/time.ts';
import type { TimelineEntry } from '../../model/acknowledgement.ts';
import type { DeliveryEvent } from '../../model/delivery.ts';
import { wasRouted, type Issue } from '../../model/issue.ts';
import { silenceName } from '../../routing/maintenance.ts';
import { receiverNamed } from '../../model/settings.ts';
import { pendingIssue } from '../../notify/load.ts';
import { openReceiver } from '../../notify/receivers.ts';
import { readDeliveries } from '../../store/deliveries.ts';
import { personName } from '../../views/issue.ts';
import { linkedIssueJson } from '../../views/custom.ts';
import { routeOfIssue, type RouteReport } from './route.ts';
import { overrideLine } from './team.ts';

type DeliveryReport = { receiver: string; next: string; history: DeliveryEvent[] };

/** Why people were told of one occurrence, or were not. */
export type Explanation = {
  issue: Issue;
  why: string;
  timer: string;
  route: RouteReport;
  deliveries: DeliveryReport[];
  timeline: TimelineEntry[];
};

type Sources = { redis: Redis; config: Config; engine: Engine; now: number };

function whyOf(
  { state, severity, coveredBy, frozenBy, snooze, silence, receivers }: Issue,
  { issueIndex, settings }: Engine,
): string {
  const told = receivers.length > 0 ? `It was routed to ${receivers.join(', ')}` : 'No one has been told';
  const cause = coveredBy === undefined ? undefined : issueIndex.byKey.get(coveredBy);
  if (cause && !wasRouted(cause))
    return `${told}. It is covered by ${coveredBy}, of which no one has been told either.`;
  if (coveredBy) return `${told}. It is covered by ${coveredBy}, which is sent in its place.`;
  if (state === 'pending') return `${told}: ${frozenBy ? `it waits under ${frozenBy}` : 'it is still pending'}.`;
  if (silence) return `${told}. ${silenceName(silence.id, settings)} holds until ${utcTime(silence.until)}.`;
  if (snooze) return `${told}. ${personName(snooze)} snoozed it until ${utcTime(snooze.until)}.`;
  return severity === 'info' ? `${told}: an info issue goes only to the digest.` : `${told}.`;
}

function timerOf(issue: Issue, { resolveAfter }: Config, now: number): string {
  const { firstSeen, firstSeenExact, dueAt, openedAt, clearSince, resolvedAt, resolution } = issue;
  const waits =
    dueAt > now
      ? `It opens in ${formatAge(dueAt - now)}, at ${utcTime(dueAt)}.`
      : 'Its time is up, and it waits for a verdict or a wider rollup.';
  const clearing =
    clearSince !== undefined &&
    `It has been clear since ${utcTime(clearSince)}, and must stay so for at least ${formatAge(issue.flapping?.settle ?? resolveAfter)}.`;
  return [
    `It began ${firstSeenExact ? 'at' : 'no later than'} ${utcTime(firstSeen)}.`,
    openedAt === undefined ? waits : `It opened at ${utcTime(openedAt)}.`,
    resolvedAt === undefined ? clearing : `It ended at ${utcTime(resolvedAt)}, as ${resolution}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

async function deliveryTo(
  receiver: string,
  issue: Issue,
  { redis, config, engine, now }: Sources,
): Promise<DeliveryReport> {
  const [delivery = {}] = await readDeliveries(redis, receiver, [issue.id]);
  const { lastSent, history = [] } = delivery;
  if (!receiverNamed(config, receiver))
    return { receiver, next: 'nothing: the receiver has left the configuration', history };
  const pending = pendingIssue(await openReceiver(config, receiver), issue, { id: issue.id, delivery, loadedAt: now });
  const decision = pending.decide(lastSent, now);
  if (decision.do === 'skip') return { receiver, next: `nothing: ${decision.because}`, history };
  if (decision.do === 'wait')
    return { receiver, next: `waits until ${utcTime(decision.until)}: ${decision.because}`, history };
  const failure = engine.selfStatus?.receiverFailures.get(receiver);
  return {
    receiver,
    next: `${decision.do} is pending${failure ? `, and the receiver is failing: ${failure.error}` : ''}`,
    history,
  };
}

export async function explainIssue(issue: Issue, sources: Sources): Promise<Explanation> {
  const { config, engine, now } = sources;
  return {
    issue,
    why: whyOf(issue, engine),
    timer: [timerOf(issue, config, now), overrideLine(issue, config)].filter(Boolean).join(' '),
    route: routeOfIssue(issue, engine, now),
    deliveries: await Promise.all(issue.receivers.map((receiver) => deliveryTo(receiver, issue, sources))),
    timeline: issue.timeline ?? [],
  };
}

export function explanationJson(
  { issue, why, timer, route, deliveries, timeline }: Explanation,
  now: number,
  config: Config,
): object {
  const dated = <Entry extends { at: number }>(entry: Entry): object => ({ ...entry, at: new Date(entry.at) });
  return {
    ...linkedIssueJson(issue, now, config),
    teamFrom: issue.teamFrom ?? null,
    why,
    timer: { dueAt: new Date(issue.dueAt), text: timer },
    route,
    deliveries: deliveries.map((delivery) => ({ ...delivery, history: delivery.history.map(dated) })),
    timeline: timeline.map(dated),
  };
}
