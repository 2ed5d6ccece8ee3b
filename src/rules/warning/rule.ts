import { groupBy } from '../../lib/multimap.ts';
import { someOf } from '../../lib/text.ts';
import { objectionLines, objectionsOf, policyName } from '../../model/admission.ts';
import { factAt, type Cluster } from '../../model/cluster.ts';
import { refOf, type ApplicationFact } from '../../model/facts.ts';
import { issueKey, type Description, type NotChecked } from '../../model/issue.ts';
import type { Warning } from '../../model/probe.ts';
import { subjectName } from '../../model/resource.ts';
import { CLEAR, DELETED, EXCLUDED, found, type Evaluation, type Result } from '../../model/result.ts';
import { applicationTarget, evaluateObject } from '../object-rule.ts';
import { about, subjectOf, type Context, type Rule } from '../rule.ts';
import { rollupKey, touchedBy, WARNING_REASONS, type WarningReason } from './rollup.ts';

/** The target that stands for the cluster as a whole. */
const PROGRESS = '';

function describe(app: ApplicationFact, warnings: Warning[]): Description {
  const objections = objectionsOf(warnings, ({ message }) => message);
  const resources = someOf(warnings.map(({ resource }) => subjectName(resource)).sort(), 3);
  const [first] = objections;
  return {
    what: `${app.name} has been drawing a warning from ${first && policyName(first)}`,
    why: `, about ${resources}`,
    action: 'Fix the manifest in Git and sync. If the policy is later enforced, syncs will be refused.',
    details: objectionLines(objections, warnings.length),
  };
}

function resultFor(app: ApplicationFact, id: string, warnings: Warning[]): Result<WarningReason> {
  const onset = { at: Math.min(...warnings.map(({ since }) => since)), exact: false };
  return {
    key: `${issueKey('policy', subjectOf(app))}/${id}`,
    uid: app.uid,
    ...found({
      ...about(app),
      reason: 'AdmissionWarning',
      description: describe(app, warnings),
      onset,
      causeKeys: [rollupKey(app.cluster, id)],
    }),
  };
}

function backlog({ name, facts }: Cluster): NotChecked[] {
  const waiting = (facts.get('Application')?.size ?? 0) - (facts.get('AdmissionProbe')?.size ?? 0);
  const why = 'not every Application has been probed yet; only a running watcher probes';
  return waiting > 0 ? [{ what: `Admission warnings in ${name}`, why }] : [];
}

function evaluateWarnings(app: ApplicationFact, { cluster, issuesInScope }: Context): Evaluation<WarningReason> {
  const probe = factAt(cluster, 'AdmissionProbe', app.namespace, app.name);
  const isProbed = probe !== undefined && probe.uid === app.uid;
  const results = [...groupBy(isProbed ? probe.warnings : [], ({ id }) => id)].map(([id, warnings]) =>
    resultFor(app, id, warnings),
  );
  const ofEarlierUid = issuesInScope().filter(
    ({ key, uid }) => uid !== app.uid && !results.some((result) => result.key === key),
  );
  results.push(...ofEarlierUid.map(({ key }) => ({ key, ...DELETED })));
  if (!isProbed) return { results };
  return { results, otherwise: probe.excluded ? EXCLUDED : CLEAR, notChecked: probe.gaps };
}

/** One issue for each Application and policy, from what the watcher's probe has stored. */
export const warningRule: Rule<WarningReason> = {
  name: 'warning',
  reasons: WARNING_REASONS,
  order: 'last',
  fixedTargets: [PROGRESS],
  targets: (fact, cluster) =>
    touchedBy(fact, cluster).flatMap((app) =>
      [refOf(app), PROGRESS].map((target): [string, string] => [cluster.name, target]),
    ),
  ownTarget: applicationTarget,
  evaluate(target, context) {
    if (!context.settings.admissionProbe.enabled) return { results: [], otherwise: EXCLUDED };
    if (target === PROGRESS) return { results: [], notChecked: backlog(context.cluster) };
    return evaluateObject('Application', target, context, evaluateWarnings);
  },
};
