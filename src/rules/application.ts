import { refOf, type ApplicationFact } from '../model/facts.ts';
import { issueKey, type Category } from '../model/issue.ts';
import { canRead } from '../model/sight.ts';
import { EXCLUDED, UNKNOWN, type Answer, type Judgement, type Verdict } from '../model/verdict.ts';
import { by, factAt, factsOf, lookUp } from '../model/world.ts';
import { judgeDrift } from './drift.ts';
import { installNamespaceOf, installNamespaces, isOptedOut } from './install.ts';
import { answerForMissing, subjectOf, type Context, type Judge } from './judge.ts';
import { installKey } from './stale-keys.ts';

const CATEGORY_RULES: [Category, (app: ApplicationFact, context: Context) => Answer][] = [['drift', judgeDrift]];

/** The stale issue, if any, that says this Application's status is no longer kept up to date. */
function freezerOf(app: ApplicationFact, { cluster, issueAt }: Context): string | undefined {
  const install = issueAt(installKey(cluster.name, installNamespaceOf(app, cluster)));
  if (install?.reason === 'GitOpsControllerStalled') return install.key;
  return issueAt(issueKey('stale', subjectOf(app)))?.key;
}

function judgeApplication(target: string, context: Context): Judgement {
  const { cluster } = context;
  const [namespace = '', name = ''] = target.split('/');
  const app = canRead(cluster.sight, 'Application', namespace) && factAt(cluster, 'Application', namespace, name);
  if (!app) return { verdicts: [], otherwise: answerForMissing(cluster, 'Application', namespace) };
  if (isOptedOut(app, cluster)) return { verdicts: [], otherwise: EXCLUDED };

  const frozenBy = freezerOf(app, context);
  const verdicts = CATEGORY_RULES.map(([category, rule]): Verdict => {
    const answer = rule(app, context);
    return {
      ...(frozenBy && answer.answer === 'clear' ? UNKNOWN : answer),
      key: issueKey(category, subjectOf(app)),
      uid: app.uid,
      trail: app.stamps?.trails?.[category],
      frozenBy,
    };
  });
  return { verdicts };
}

export const applicationJudge: Judge = {
  name: 'application',
  concerns(fact, cluster) {
    if (fact.kind === 'Application') return [[cluster.name, refOf(fact)]];
    if (fact.kind !== 'AppProject') return [];
    return lookUp(cluster, by.project(fact.name)).map((app) => [cluster.name, refOf(app)]);
  },
  premise(cluster) {
    const optedOut = [...factsOf(cluster, 'Namespace')].filter((namespace) => namespace.optedOut);
    return JSON.stringify([[...installNamespaces(cluster)].sort(), optedOut.map(({ name }) => name)]);
  },
  judge: judgeApplication,
};
