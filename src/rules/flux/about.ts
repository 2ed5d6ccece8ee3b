import { someOf } from '../../lib/text.ts';
import type { Cluster } from '../../model/cluster.ts';
import { listedOn } from '../../model/destination.ts';
import { isFlux, type FluxFact, type FluxObjectFact } from '../../model/flux-facts.ts';
import { subjectName } from '../../model/resource.ts';
import type { Finding } from '../../model/result.ts';
import { about } from '../rule.ts';
import { sourcesOf } from './relations.ts';

/** As `about`, with the destination, and the repository that the object's content comes from. */
export function aboutFlux(
  object: FluxObjectFact,
  cluster: Cluster,
): Pick<Finding, 'subject' | 'routingLabels' | 'destination' | 'source'> {
  const repoURL = [object, ...sourcesOf(object, cluster)].flatMap((each) => (isFlux(each) ? [] : (each.url ?? [])))[0];
  const { revision } = object;
  const destination = isFlux(object)
    ? { cluster: listedOn(object) || undefined, namespace: object.targetNamespace }
    : undefined;
  return { ...about(object), destination, source: (repoURL ?? revision) ? { repoURL, revision } : undefined };
}

export function namesOf(objects: FluxFact[]): string {
  return someOf(objects.map(subjectName).sort(), 6);
}
