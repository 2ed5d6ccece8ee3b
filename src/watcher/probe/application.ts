import { errorReader } from '../../argocd/read-error.ts';
import { entryRef, isListing } from '../../kinds/application/resources.ts';
import { failureOf } from '../../kube/watch.ts';
import { fields, items, text, type Fields } from '../../lib/fields.ts';
import { groupBy } from '../../lib/multimap.ts';
import type { ObjectFact, ResourceRef } from '../../model/facts.ts';
import type { NotChecked } from '../../model/issue.ts';
import type { ProbeResult, Warning } from '../../model/probe.ts';
import { objectKey, subjectName } from '../../model/resource.ts';
import type { ErrorTextMode } from '../../model/settings.ts';
import type { ProbeClient, ProbeOutcome } from './client.ts';
import { comesFromWebhook, mayBeSilenced, warningsAfter, type Answered } from './warnings.ts';

const GAPS_KEPT = 20;

type ProbeFindings = Pick<ProbeResult, 'warnings' | 'gaps' | 'unsettled'>;

type Visit = { client: ProbeClient; app: ObjectFact; confirmAfter: number; errorText?: ErrorTextMode };

function whyProbeFailed(error: unknown, { errorText }: Visit): string {
  return errorReader({}, errorText)(failureOf(error).why).message;
}

function managedResources(status: Fields): ResourceRef[] {
  return items(status.resources)
    .filter(isListing)
    .map((entry) => entryRef(entry));
}

function gapAt(resource: ResourceRef, why: string, { app }: Visit): NotChecked {
  return { what: `Admission warnings for ${subjectName(resource)} in ${app.cluster}`, why };
}

async function answered(
  resource: ResourceRef,
  { drawn, webhooksDown }: ProbeOutcome & { is: 'answered' },
  before: Warning[],
  visit: Visit,
): Promise<ProbeFindings> {
  const answer: Answered = { drawn };
  let doubt = '';
  if ([...drawn.values(), ...before.map(({ violations }) => violations)].some(comesFromWebhook)) {
    try {
      answer.down = await webhooksDown();
      doubt = `these webhooks fail open and have no ready endpoint: ${answer.down.join(', ')}`;
    } catch (error) {
      doubt = `there is no telling whether the webhook is up: ${whyProbeFailed(error, visit)}`;
    }
  }
  const warnings = warningsAfter(before, resource, answer, { now: Date.now(), confirmAfter: visit.confirmAfter });
  const isDoubted = before.some((warning) => !drawn.has(warning.id) && mayBeSilenced(warning, answer));
  return {
    warnings,
    gaps: isDoubted ? [gapAt(resource, `a warning has stopped, but ${doubt}`, visit)] : [],
    unsettled: isDoubted || warnings.some(({ cleanAt }) => cleanAt !== undefined) || undefined,
  };
}

/** Only an answer changes a warning. */
async function findingsOf(
  resource: ResourceRef,
  outcome: ProbeOutcome,
  warnings: Warning[],
  visit: Visit,
): Promise<ProbeFindings> {
  if (outcome.is === 'answered') return answered(resource, outcome, warnings, visit);
  if (outcome.is === 'missing') {
    return { warnings, gaps: warnings.length > 0 ? [gapAt(resource, 'it is missing from the cluster', visit)] : [] };
  }
  const wholeKind = {
    what: `Admission warnings for the kind ${resource.kind} in ${visit.app.cluster}`,
    why: outcome.why,
  };
  return {
    warnings,
    gaps: [outcome.is === 'skipped' ? wholeKind : gapAt(resource, outcome.why, visit)],
    unsettled: outcome.is === 'failed' || undefined,
  };
}

/** Probes each resource that an Application manages, and never throws. `before` is what earlier probes found. */
export async function probeApplication(visit: Visit, before: Warning[]): Promise<ProbeFindings> {
  const { client, app } = visit;
  const unprobed = groupBy(before, ({ resource }) => objectKey(resource));
  const parts: ProbeFindings[] = [];
  try {
    const object = await client.application(app.namespace, app.name);
    const status = fields(object.status);
    for (const resource of managedResources(status)) {
      const outcome = await client.probe(resource, object);
      parts.push(await findingsOf(resource, outcome, unprobed.get(objectKey(resource)) ?? [], visit));
      unprobed.delete(objectKey(resource));
    }
    // The resources not probed are no longer in the Application, unless a failed comparison has shortened the list.
    if (['Synced', 'OutOfSync'].includes(text(fields(status.sync).status) ?? '')) unprobed.clear();
  } catch (error) {
    const why = `some probes failed: ${whyProbeFailed(error, visit)}`;
    parts.unshift({ warnings: [], gaps: [{ what: `Admission warnings in ${app.cluster}`, why }], unsettled: true });
  }
  const gaps = new Map(parts.flatMap((part) => part.gaps).map((gap) => [gap.what, gap]));
  return {
    warnings: [...parts.flatMap((part) => part.warnings), ...[...unprobed.values()].flat()],
    gaps: [...gaps.values()].slice(0, GAPS_KEPT),
    unsettled: parts.some((part) => part.unsettled) || undefined,
  };
}
