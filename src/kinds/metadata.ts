import { whySubscriptionsAreUnread } from '../argocd/subscribers.ts';
import { duration, fields, flag, nonEmpty, text, textMap, texts, time, type Fields } from '../lib/fields.ts';
import { DAY, LONGEST_DURATION } from '../lib/time.ts';
import type { ObjectFact } from '../model/facts.ts';

export function annotationsOf(object: Fields): Fields {
  return fields(fields(object.metadata).annotations);
}

/** For the annotations that Applications, ApplicationSets and AppProjects share. */
export function pastLimitsIn(annotations: Fields): string[] | undefined {
  const isTooLong = (duration(annotations['driftbell.io/drift-for'], Infinity) ?? 0) > LONGEST_DURATION;
  const driftFor = isTooLong && `its driftbell.io/drift-for is over ${LONGEST_DURATION / DAY}d, and counts as that`;
  return nonEmpty(texts([driftFor, whySubscriptionsAreUnread(annotations)]));
}

/** Undefined for an object with no name. */
export function readMetadata(cluster: string, object: Fields): ObjectFact | undefined {
  const metadata = fields(object.metadata);
  const name = text(metadata.name);
  if (name === undefined) return undefined;
  return {
    cluster,
    namespace: text(metadata.namespace) ?? '',
    name,
    uid: text(metadata.uid),
    createdAt: time(metadata.creationTimestamp),
    deletingSince: time(metadata.deletionTimestamp),
    labels: textMap(metadata.labels),
    optedOut: flag(annotationsOf(object)['driftbell.io/ignore']),
  };
}
