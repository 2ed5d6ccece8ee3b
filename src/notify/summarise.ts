import { notifyOptionsFor } from '../model/acknowledgement.ts';
import { withEvent, type Delivery } from '../model/delivery.ts';
import type { Issue } from '../model/issue.ts';
import { priorityOf, type Priority, type StormState, type StormStates } from '../model/summary.ts';
import { readDeliveries, updateDeliveries, type DeliveryUpdate } from '../store/deliveries.ts';
import { hasMembers, storeSummaries, type Membership } from '../store/summaries.ts';
import { waitingForReceiver } from './backoff.ts';
import { lastSentAfter, statusOf } from './decide.ts';
import { limitDeployments } from './deployments/storm.ts';
import { newPass, subjectOf, type Pass } from './job.ts';
import { loadSummary, type Due } from './load.ts';
import { byUrgency } from './order.ts';
import { isIdle, issueOf, rescheduled, stepOf, updateOf, type Step } from './pending.ts';
import type { Receiver } from './receivers.ts';
import { sparePosts } from './spare-posts.ts';
import { allowanceOf, memberOf, nextSummaryId, takesMore, weightOf, withArrivals } from './storm.ts';

type IssueStep = Step & { issue: Issue; weight: ReturnType<typeof weightOf> };

/** What one pass is about to store. `summarised` holds the IDs that need no message of their own, and
 * `postponed` those that wait because their summary is being sent. */
type Plan = {
  receiver: Receiver;
  pass: Pass;
  now: number;
  stormStates: StormStates;
  updates: DeliveryUpdate[];
  memberships: Membership[];
  summarised: Set<string>;
  postponed: Set<string>;
};

/** What is to be sent, and the IDs that need no message. `readAgainAt` is set when a large summary was not read. */
export type Batch = { steps: Step[]; settled: string[]; readAgainAt?: number };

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
  const where = receiver.capabilities.canEdit ? { summaries } : { summaries: undefined, isInSummary: true as const };
  const next = { ...lastSent, ...appearance, ...where };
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
  const { failures, busy } = plan.pass;
  const untried = steps.filter(({ pending }) => pending.delivery.alone && !failures.retries.has(pending.id));
  const waiting = untried.length + waitingForReceiver(failures, priority);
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
      summary ??= await summaryFor(plan, priority, state);
      if (busy.has(summary)) plan.postponed.add(pending.id);
      else addToSummaries(plan, step, summary);
    }
  }
  const counted = arriving.filter(
    ({ weight, pending }) => weight === 'counts' && !plan.postponed.has(pending.id),
  ).length;
  plan.stormStates[priority] = { ...withArrivals(state, counted, limit, plan.now), summary: summary ?? state.summary };
}

/** Updates the summaries of issues that were members before this pass. */
function refreshMembers(plan: Plan, steps: IssueStep[]): void {
  const updated = new Set(plan.updates.map(({ id }) => id));
  for (const step of steps) {
    const { pending, decision, issue, weight } = step;
    const { lastSent } = pending.delivery;
    if (!lastSent || plan.summarised.has(pending.id) || plan.postponed.has(pending.id)) continue;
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
  all: Step[],
  stormStates: StormStates | undefined,
  now: number,
  pass: Pass = newPass(),
): Promise<{ left: Step[]; summarised: string[]; summaries: string[] }> {
  const { runtime, name, capabilities } = receiver;
  // A send could not be recorded if its summary's members changed meanwhile.
  const steps = all.filter(({ pending }) => !pending.delivery.lastSent?.summaries?.some((id) => pass.busy.has(id)));
  const issueSteps = (stormStates ? steps : []).flatMap((step): IssueStep[] => {
    const issue = issueOf(step.pending);
    const { lastSent, attempt } = step.pending.delivery;
    if (!issue || attempt) return [];
    const weight = weightOf(issue, lastSent, step.decision, capabilities.canEdit);
    return weight !== 'free' || (lastSent && (lastSent.summaries ?? !lastSent.ref)) ? [{ ...step, issue, weight }] : [];
  });
  if (!stormStates || issueSteps.length === 0) return { left: steps, summarised: [], summaries: [] };

  const plan: Plan = {
    receiver,
    pass,
    now,
    stormStates,
    updates: [],
    memberships: [],
    summarised: new Set(),
    postponed: new Set(),
  };
  for (const priority of ['critical', 'other'] as const) {
    await planPriority(
      plan,
      priority,
      issueSteps.filter(({ issue, weight }) => weight !== 'free' && priorityOf(issue) === priority),
    );
  }
  refreshMembers(plan, issueSteps);
  const summaries = plan.updates.length > 0 ? await storeSummaries(runtime.redis, name, plan) : [];
  const left = steps.filter(({ pending: { id } }) => !plan.summarised.has(id) && !plan.postponed.has(id));
  return { left, summarised: [...plan.summarised], summaries };
}

/** Summarises storms, and reschedules whatever needs no message now. */
export async function summarise(
  receiver: Receiver,
  { singles, summaryIds, stormStates }: Due,
  now: number,
  pass: Pass,
): Promise<Batch> {
  const { runtime, name, readAgainAt } = receiver;
  const due = singles.map((pending) => stepOf(pending, now)).sort(byUrgency);
  const { steps, summarised: deployments } = await limitDeployments(receiver, due, now, pass);
  const { left, summarised, summaries: changed } = await summariseStorms(receiver, steps, stormStates, now, pass);
  const idle = left.filter(isIdle).map(({ pending, decision }) => rescheduled(pending, pending.delivery, decision));
  await updateDeliveries(runtime.redis, name, idle);

  const ids = new Set([...summaryIds, ...changed]);
  for (const [id, at] of readAgainAt) if (at <= pass.startedAt) readAgainAt.delete(id);
  const unread = [...ids].flatMap((id) => readAgainAt.get(id) ?? []);
  const active = left.filter((step) => !isIdle(step));
  const beingSent = new Set([...pass.busy, ...active.map(({ pending }) => subjectOf(pending.id))]);
  const summaries = await Promise.all(
    [...ids]
      .filter((id) => !readAgainAt.has(id))
      .map((id) => loadSummary(receiver, id, pass.failures.retries.get(id)?.withoutNames, beingSent)),
  );
  for (const { id, size } of summaries)
    if (size > LARGE_SUMMARY) readAgainAt.set(id, pass.startedAt + size * MS_PER_MEMBER);
  return {
    steps: [...active, ...summaries.map((pending) => stepOf(pending, now))],
    settled: [...summarised, ...deployments, ...idle.map(({ id }) => id)],
    readAgainAt: singles.length === 0 && unread.length > 0 ? now + Math.min(...unread) - pass.startedAt : undefined,
  };
}
