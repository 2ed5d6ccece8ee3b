import { readSubscribers } from '../argocd/subscribers.ts';
import { duration, fields, items, nonEmpty, text, texts, type Fields } from '../lib/fields.ts';
import type { ObjectFact, ProjectFact, SyncWindow } from '../model/facts.ts';
import type { KindModule } from './kind.ts';
import { annotationsOf, pastLimitsIn } from './metadata.ts';

function readWindow(window: Fields): SyncWindow[] {
  const { kind } = window;
  const [schedule, lasts] = [text(window.schedule), duration(window.duration)];
  if ((kind !== 'allow' && kind !== 'deny') || !schedule || !lasts) return [];
  return [
    {
      kind,
      schedule,
      duration: lasts,
      timeZone: text(window.timeZone) ?? 'UTC',
      applications: texts(window.applications),
      namespaces: texts(window.namespaces),
      clusters: texts(window.clusters),
      andOperator: window.andOperator === true,
    },
  ];
}

function projectFact(metadata: ObjectFact, object: Fields): ProjectFact {
  return {
    ...metadata,
    kind: 'AppProject',
    driftFor: duration(annotationsOf(object)['driftbell.io/drift-for']),
    pastLimits: pastLimitsIn(annotationsOf(object)),
    ...readSubscribers(annotationsOf(object)),
    windows: nonEmpty(items(fields(object.spec).syncWindows).flatMap(readWindow)),
  };
}

export const projectKind: KindModule<ProjectFact> = {
  apiVersion: 'argoproj.io/v1alpha1',
  plural: 'appprojects',
  shortNames: ['appproj'],
  purpose: 'Sync windows, and the team label and annotations that apply to a whole project',
  toFact: projectFact,
};
