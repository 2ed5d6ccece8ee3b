import { isFlux, type FluxObjectFact } from '../../model/flux-facts.ts';
import { failureOf } from '../../model/flux.ts';
import { canRead } from '../../model/watch.ts';
import { isExcluded } from '../object-rule.ts';
import { configuredFor, isEnabledFor } from '../overrides.ts';
import type { Context } from '../rule.ts';
import { FLUX_REASONS, type FluxReason } from './reasons.ts';

export function timerOf(reason: FluxReason, object: FluxObjectFact, context: Context): number {
  return configuredFor(reason, object, context).for ?? FLUX_REASONS[reason].for;
}

/** How long Ready may be Unknown. Flux gives `spec.timeout` to applying, and again to the health checks. */
export function progressTimer(object: FluxObjectFact, context: Context): number {
  return Math.max(timerOf('FluxProgressingTooLong', object, context), 2 * (object.progress?.timeout ?? 0));
}

/** When an object that has not failed will have been progressing for too long. */
export function stuckAt(object: FluxObjectFact, context: Context): number | undefined {
  const since = object.history?.progressingSince;
  return since === undefined || failureOf(object) ? undefined : since + progressTimer(object, context);
}

export function failureReason(object: FluxObjectFact): FluxReason {
  return isFlux(object) ? 'FluxNotReady' : 'FluxSourceFailed';
}

/** Whether a problem of this object would be told. Only such an object may cover another. */
export function isChecked(object: FluxObjectFact, { cluster }: Context): boolean {
  return !object.paused && canRead(cluster.watchStatus, object.kind, object.namespace) && !isExcluded(object, cluster);
}

export function isFailing(object: FluxObjectFact, context: Context): boolean {
  return (
    failureOf(object) !== undefined &&
    isChecked(object, context) &&
    isEnabledFor(failureReason(object), object, context)
  );
}

export function isStuck(object: FluxObjectFact, context: Context): boolean {
  return (
    context.now >= (stuckAt(object, context) ?? Infinity) &&
    isChecked(object, context) &&
    isEnabledFor('FluxProgressingTooLong', object, context)
  );
}
