import type { ApplicationFact } from '../model/facts.ts';
import { CLEAR, found, UNKNOWN, type Answer, type Finding } from '../model/verdict.ts';
import { subjectName } from '../model/wording.ts';
import { about } from './about.ts';
import { projectOf } from './install.ts';
import type { Context } from './judge.ts';

const RESOURCES_SHOWN = 5;

type Cause = Pick<Finding, 'reason'> & { why?: string; action: string };

function causeOf(app: ApplicationFact): Cause {
  if (!app.automated) {
    return {
      reason: 'OutOfSyncManual',
      why: ', and auto-sync is off',
      action: 'Review the diff, then sync or commit the change.',
    };
  }
  return {
    reason: 'OutOfSync',
    why: ', although auto-sync is on',
    action: 'Open the diff and the last sync result to see why auto-sync has not fixed it.',
  };
}

function driftedLines({ drifted }: ApplicationFact): string[] {
  if (!drifted) return [];
  const lines = drifted.first.slice(0, RESOURCES_SHOWN).map((resource) => `${subjectName(resource)} differs from Git`);
  return drifted.total > lines.length ? [...lines, `and ${drifted.total - lines.length} more`] : lines;
}

export function judgeDrift(app: ApplicationFact, { cluster }: Context): Answer {
  if (app.sync !== 'OutOfSync') return app.sync === 'Synced' ? CLEAR : UNKNOWN;
  const { why, action, ...cause } = causeOf(app);
  return found({
    ...about(app),
    ...cause,
    story: { what: `${app.name} has been out of sync`, why, action, details: driftedLines(app) },
    wait: app.driftFor ?? projectOf(app, cluster)?.driftFor,
  });
}
