import { notifyOptionsFor } from '../model/acknowledgement.ts';
import { withEvent, type Delivery } from '../model/delivery.ts';
import type { Issue } from '../model/issue.ts';
import { priorityOf, type Priority, type StormState, type StormStates } from '../model/summary.ts';
import { readDeliveries, updateDeliveries, type DeliveryUpdate } from '../store/deliveries.ts';
import { hasMembers, readStormStates, storeSummaries, type Membership } from '../store/summaries.ts';
import { lastSentAfter, statusOf } from './decide.ts';
import { loadSummary, type Due } from './load.ts';
import { byUrgency, issueOf, rescheduled, stepOf, updateOf, type Step } from './pending.ts';
import type { Receiver } from './receivers.ts';
import { sparePosts } from './spare-posts.ts';
import { allowanceOf, memberOf, nextSummaryId, takesMore, weightOf, withArrivals } from './storm.ts';

type IssueStep = Step & { issue: Issue; weight: ReturnType<typeof weightOf> };

/** What one pass is about to store. `summarised` holds the IDs that need no message of their own. */
type Plan = {
  receiver: Receiver;
  now: number;
  stormStates: StormStates;
  updates: DeliveryUpdate[];
  memberships: Membership[];
  summarised: Set<string>;
};

/** What is to be sent, most urgent first. `readAgainAt` is set when large summaries are all that is due. */
export type Batch = { steps: Step[]; readAgainAt?: number };

/** A summary is read whole, so a large one is left alone for a time after each reading: 3 s for 10,000 members. */
const LARGE_SUMMARY = 200;
const MS_PER_MEMBER = 0.3;

async function summaryFor({ receiver, now }: Plan, priority: Priority, state: StormState): Promise<string> {
  const { name, capabilities } = receiver;
  const { redis, config } = receiver.runtime;
  const { summary } = state;
  if (summary && (await hasMembers(redis, summary))) {
    const [delivery] = await readDeliveries(redis, name, [summary]);
    if (takesMore(summary, state, delivery?.lastSent, capabilities.canEdit, config.storm, now)) return summary;
  }
  return nextSummaryId(name, priority, state, config.storm, now);
}

/** Reports an issue's change through summaries: those that it is in already, and the one that it is `joining`. */
function addToSummaries(plan: Plan, { pending, decision, issue }: IssueStep, joining?: string): void {
  const { receiver, now } = plan;
  const notifyOptions = notifyOptionsFor(issue, receiver.name);
  const before = pending.delivery.lastSent;
  // With no message of its own, nothing shows its details.
  const lastSent = lastSentAfter(issue, before, decision, notifyOptions, now, before?.ref ? undefined : '');
  const summaries = [...new Set([...(lastSent.summaries ?? []), ...(joining ? [joining] : [])])];
  // A summary that cannot be edited is sent only once, so there is no need to remember it.
  const appearance = !lastSent.ref && { status: statusOf(issue), detail: '' };
  const next = { ...lastSent, ...appearance, summaries: receiver.capabilities.canEdit ? summaries : undefined };
  let delivery: Delivery = { ...pending.delivery, lastSent: next };
  if (joining) delivery = withEvent(delivery, { at: now, did: 'added to a storm summary' });
  plan.updates.push(rescheduled(pending, delivery, pending.decide(next, now)));
  plan.summarised.add(pending.id);
  const member = memberOf(issue, next, notifyOptions, decision);
  for (const summary of summaries)
    plan.memberships.push({ summary, id: pending.id, member, isJoining: summary === joining });
}

/** Gives the most urgent their own message while this priority's allowance lasts, and summarises the rest. */
async function planPriority(plan: Plan, priority: Priority, steps: IssueStep[]): Promise<void> {
  const limit = plan.receiver.runtime.config.storm;
  const arriving = steps.filter(({ pending }) => !pending.delivery.alone);
  if (arriving.length === 0) return;
  const state = plan.stormStates[priority];
  const waiting = steps.length - arriving.length;
  const granted = plan.updates.filter(({ after }) => after.alone).length;
  const spare = (await sparePosts(plan.receiver, priority)) - waiting - granted;
  let allowance = Math.min(allowanceOf(state, waiting, limit, plan.now), spare);
  let summary: string | undefined;
  for (const step of arriving) {
    const { pending } = step;
    if (step.weight === 'counts' && allowance-- > 0) {
      const before = pending.delivery;
      plan.updates.push({ id: pending.id, before, after: (pending.delivery = { ...before, alone: true }) });
    } else {
      addToSummaries(plan, step, (summary ??= await summaryFor(plan, priority, state)));
    }
  }
  const counted = arriving.filter(({ weight }) => weight === 'counts').length;
  plan.stormStates[priority] = { ...withArrivals(state, counted, limit, plan.now), summary: summary ?? state.summary };
}

/** Updates the summaries of issues that were members before this pass. */
function refreshMembers(plan: Plan, steps: IssueStep[]): void {
  const updated = new Set(plan.updates.map(({ id }) => id));
  for (const step of steps) {
    const { pending, decision, issue, weight } = step;
    const { lastSent } = pending.delivery;
    if (!lastSent || plan.summarised.has(pending.id)) continue;
    if (!lastSent.ref && weight === 'free' && (decision.do === 'update' || decision.do === 'followUp')) {
      addToSummaries(plan, step);
      continue;
    }
    // This update changes nothing, but the store refuses it if another worker has handled a later change.
    if (!updated.has(pending.id)) plan.updates.push(updateOf(pending, pending.delivery));
    const member = memberOf(issue, lastSent, notifyOptionsFor(issue, plan.receiver.name));
    for (const summary of lastSent.summaries ?? []) plan.memberships.push({ summary, id: pending.id, member });
  }
}

/** Moves what would flood a receiver into summaries. Returns the remaining steps, and the summaries that changed. */
export async function summariseStorms(
  receiver: Receiver,
  steps: Step[],
  now: number,
): Promise<{ left: Step[]; summaries: string[] }> {
  const { runtime, name, capabilities } = receiver;
  const issueSteps = (capabilities.summarises ? steps : []).flatMap((step): IssueStep[] => {
    const issue = issueOf(step.pending);
    const { lastSent, attempt } = step.pending.delivery;
    if (!issue || attempt) return [];
    const weight = weightOf(issue, lastSent, step.decision, capabilities.canEdit);
    return weight !== 'free' || (lastSent && (lastSent.summaries ?? !lastSent.ref)) ? [{ ...step, issue, weight }] : [];
  });
  if (issueSteps.length === 0) return { left: steps, summaries: [] };

  const stormStates = await readStormStates(runtime.redis, name);
  const plan: Plan = { receiver, now, stormStates, updates: [], memberships: [], summarised: new Set() };
  for (const priority of ['critical', 'other'] as const) {
    await planPriority(
      plan,
      priority,
      issueSteps.filter(({ issue, weight }) => weight !== 'free' && priorityOf(issue) === priority),
    );
  }
  refreshMembers(plan, issueSteps);
  const summaries = plan.updates.length > 0 ? await storeSummaries(runtime.redis, name, plan) : [];
  return { left: steps.filter(({ pending }) => !plan.summarised.has(pending.id)), summaries };
}

/** Summarises storms, and reschedules whatever needs no message now. */
export async function summarise(receiver: Receiver, { singles, summaryIds }: Due, now: number): Promise<Batch> {
  const { runtime, name, readAgainAt } = receiver;
  const steps = singles.map((pending) => stepOf(pending, now)).sort(byUrgency);
  const { left, summaries: changed } = await summariseStorms(receiver, steps, now);
  const isIdle = ({ pending, decision }: Step): boolean =>
    !pending.delivery.attempt && (decision.do === 'skip' || decision.do === 'wait');
  const idle = left.filter(isIdle).map(({ pending, decision }) => rescheduled(pending, pending.delivery, decision));
  await updateDeliveries(runtime.redis, name, idle);

  const ids = new Set([...summaryIds, ...changed]);
  for (const [id, at] of readAgainAt) if (at <= now) readAgainAt.delete(id);
  const summaries = await Promise.all(
    [...ids].filter((id) => !readAgainAt.has(id)).map((id) => loadSummary(receiver, id)),
  );
  for (const { id, size } of summaries) if (size > LARGE_SUMMARY) readAgainAt.set(id, now + size * MS_PER_MEMBER);
  return {
    steps: [...left.filter((step) => !isIdle(step)), ...summaries.map((pending) => stepOf(pending, now))].sort(
      byUrgency,
    ),
    readAgainAt: singles.length === 0 && summaries.length < ids.size ? Math.min(...readAgainAt.values()) : undefined,
  };
}
