import { expireAcknowledgements } from '../engine/acknowledgements.ts';
import { groupUnderCause } from '../engine/causes.ts';
import { evaluate, type Stage } from '../engine/evaluate.ts';
import { dropFutureTimes } from '../engine/future-times.ts';
import type { Budget } from '../engine/schedule.ts';
import type { ApiServer } from '../kube/connect.ts';
import { runJob } from '../notify/job.ts';
import { loadDue } from '../notify/load.ts';
import { sendBatch } from '../notify/notifier.ts';
import type { Receiver } from '../notify/receivers.ts';
import { summarise } from '../notify/summarise.ts';
import { assignReceivers } from '../routing/assign.ts';
import { applySilences } from '../routing/silences.ts';
import { splitByTeam } from '../routing/team-parts.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { catchUp, type Mirror } from '../store/mirror.ts';
import { watchClusters, type Watcher } from '../watcher/watcher.ts';
import { commit } from './commit.ts';
import { createDeploymentStep, type DeploymentStep } from './deployments.ts';
import { logFailures } from './log-failures.ts';

// watch → store facts → [evaluate queue] → evaluate → group → mute → route → [a queue per channel] → summarise → send
//                                         └→ track deployments → route ──────┘
//
// Redis holds all state. A job carries no data and only says what to read, so a lost or repeated job changes nothing.

/** 1. Watch each cluster, and 2. store each object as a fact. Every change adds an evaluate job. */
export function startWatchers(runtime: Runtime, apis: Map<string, ApiServer>): Watcher[] {
  return watchClusters(runtime, apis);
}

/** A change waits for the evaluation that is under way, and so do the renewals of leases and job locks. */
const EVALUATION_BUDGET: Budget = { scopes: 1000, time: { ms: 25, clock: () => performance.now() } };

export const ISSUE_STAGES: Stage[] = [
  dropFutureTimes, // A timer never counts from a time that a fast clock recorded.
  groupUnderCause, // 4. Group: an issue that another one explains is not sent by itself.
  splitByTeam, //    Each team has its own part of a rollup.
  expireAcknowledgements, // 5. Mute: acknowledgements and snoozes,
  applySilences, //    and silences.
  assignReceivers, // 6. Route.
];

/** The evaluate job. Returns false if another writer changed one of its issues first, or the store is damaged. */
export async function evaluateIssues(runtime: Runtime, mirror: Mirror, now: number): Promise<boolean> {
  await catchUp(runtime.redis, mirror);
  if (mirror.isDamaged) return false;
  const changes = evaluate(mirror.engine, now, ISSUE_STAGES, EVALUATION_BUDGET); // 3. Evaluate, then 4 to 6.
  logFailures(runtime.log, mirror.engine);
  return commit(runtime, mirror.engine, changes); // Stores the issues with the notifications that they make due.
}

/** The evaluate job's second step, once the issues are stored: join each commit's Applications, route, and store. */
export function trackDeployments(runtime: Runtime): DeploymentStep {
  return createDeploymentStep(runtime);
}

/** One receiver's job. Returns the earliest time for its next job. */
export async function notify(receiver: Receiver): Promise<number> {
  return runJob(receiver, async (job, pass) => {
    const now = Date.now();
    const due = await loadDue(receiver, now, pass);
    const batch = await summarise(receiver, due, now, pass); // 7. Summarise what would flood it.
    return sendBatch(job, pass, batch); // 8. Send, most urgent first.
  });
}
