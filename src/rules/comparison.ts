import type { ApplicationFact } from '../model/facts.ts';
import { issueKey } from '../model/issue.ts';
import { CLEAR, found, UNKNOWN, type Answer } from '../model/verdict.ts';
import { about } from './about.ts';
import { explained } from './error-text.ts';
import type { Context } from './judge.ts';
import { outageSubject } from './outage.ts';
import { comparisonError, comparisonReading } from './signals.ts';

const WORDING: Record<string, [what: string, action: string]> = {
  ComparisonError: [
    'has been impossible to compare with Git',
    'Fix the cause in the error, then hard-refresh the Application.',
  ],
  InvalidSpecError: ['has been invalid', "Correct the Application's project, source or destination."],
  DeletionError: ['has been failing to delete', 'Fix the cause in the error; Argo CD keeps retrying.'],
};

export function judgeComparison(app: ApplicationFact, { cluster }: Context): Answer {
  const error = comparisonError(app);
  if (!error) return comparisonReading(app).signal === 'clear' ? CLEAR : UNKNOWN;
  const [what, action] = WORDING[error.type] ?? [
    `has been reporting ${error.type}`,
    "Search the application controller's logs for its name.",
  ];
  return found({
    ...about(app),
    reason: error.type as `${string}Error`,
    story: { what: `${app.name} ${what}`, ...explained(error.message), action },
    coverKeys: app.outage ? [issueKey('comparison', outageSubject(cluster.name, app.outage))] : [],
  });
}
