import { fields, items, number, text, texts, time, type Fields } from '../../lib/fields.ts';
import type { Controller, ObjectFact } from '../../model/facts.ts';
import type { FluxControllerName } from '../../model/flux-facts.ts';
import { SHARD_LABEL } from '../../model/flux.ts';

const NAMES: FluxControllerName[] = ['source-controller', 'kustomize-controller', 'helm-controller'];

/** k3s has a helm-controller too, so the name alone is not enough. */
function nameOf({ namespace, name, labels = {} }: ObjectFact, images: string[]): FluxControllerName | undefined {
  const isFlux = labels['app.kubernetes.io/part-of'] === 'flux' || namespace === 'flux-system';
  return NAMES.find(
    (each) =>
      (isFlux && (labels['app.kubernetes.io/component'] === each || name === each)) ||
      images.some((image) => image.includes(`fluxcd/${each}`) || image.includes(`fluxcd-${each}`)),
  );
}

/** The selector is `!key` on the main controller, and `key in (a, b)` or `key=a` on a shard. */
function shardsOf(commandLine: string): string[] | undefined {
  const selector = commandLine.split('--watch-label-selector')[1]?.slice(1, 500) ?? '';
  if (selector.startsWith(`!${SHARD_LABEL}`) || selector.startsWith(`${SHARD_LABEL} notin`)) return [''];
  if (!selector.startsWith(SHARD_LABEL)) return undefined;
  const [, list, one] = /^(?: in ?\(([^)]*)\)|==?([\w.-]+))/.exec(selector.slice(SHARD_LABEL.length)) ?? [];
  return (list ?? one)?.split(',').map((shard) => shard.trim());
}

/** Undefined for any other Deployment, and for one that has no status to say whether it runs. */
export function readFluxController(metadata: ObjectFact, object: Fields): Controller | undefined {
  const [spec, status] = [fields(object.spec), fields(object.status)];
  const containers = items(fields(fields(spec.template).spec).containers);
  const name = nameOf(
    metadata,
    containers.flatMap(({ image }) => text(image) ?? []),
  );
  const desired = number(spec.replicas) ?? 1;
  if (!name || (desired > 0 && object.status === undefined)) return undefined;
  const commandLine = containers.flatMap(({ args }) => texts(args)).join(' ');
  const unavailable = items(status.conditions).find(({ type, status }) => type === 'Available' && status === 'False');
  return {
    desired,
    ready: number(status.readyReplicas) ?? 0,
    selector: {},
    cadence: {},
    flux: {
      name,
      shards: shardsOf(commandLine),
      ownNamespaceOnly: commandLine.includes('--watch-all-namespaces=false') || undefined,
      unavailableSince: time(unavailable?.lastTransitionTime),
    },
  };
}
