import type { WatchEvent } from '../kube/watch-round.ts';
import type { WatchFailure, WatchHandlers } from '../kube/watch.ts';
import { isCompared, isManagerKind, type Compared, type FactWrite } from '../model/facts.ts';
import type { WatchState } from '../model/watch.ts';
import type { FactWriter, RunningWatch } from './fact-writer.ts';
import type { MissingKinds } from './missing-kinds.ts';
import { inSlices, turnToList, URGENT, USUAL } from './slices.ts';

const STEP_EVERY_MS = 30_000;

/** A restarting API server can answer 403 or 404 for a moment, so a kind that we could read is blind, not gone. */
function stateAfter({ kind }: WatchFailure, hasListed: boolean, factCount: number): WatchState {
  if (kind === 'unreachable') return 'blind';
  if (kind === 'absent' && factCount === 0) return 'absent';
  return hasListed ? 'blind' : kind;
}

/** With hundreds of clusters this can take minutes, which the health check must not take for a stuck watch. */
async function untilTurnToList(watch: RunningWatch): Promise<void> {
  const waiting = setInterval(() => watch.steps++, STEP_EVERY_MS);
  await turnToList();
  clearInterval(waiting);
}

export function handlersFor(
  watch: RunningWatch,
  factWriter: FactWriter,
  untilWorthListing: MissingKinds,
): WatchHandlers {
  const { tracker } = watch;
  const write = (writes: (FactWrite | Compared)[]): Promise<void> => factWriter.write(watch, writes);
  let listedFrom = 0;
  const priority = isManagerKind(watch.kind) ? URGENT : USUAL;
  return {
    async listStarted() {
      const { state, hasListed } = watch.watch;
      if ((state === 'absent' || state === 'forbidden') && !hasListed) await untilWorthListing(watch);
      await untilTurnToList(watch);
      listedFrom = Date.now();
      tracker.listStarted();
    },
    async listedPage(objects) {
      const observation = { now: Date.now(), watched: false };
      // A kind that has just been installed or granted must not be evaluated from half a list.
      if (watch.watch.state === 'absent' || watch.watch.state === 'forbidden')
        await factWriter.setState(watch, 'listing');
      await inSlices(objects, (object) => tracker.saw(object, observation), write, USUAL);
    },
    async listEnded(isInDoubt) {
      watch.watch.hasListed = true;
      await factWriter.write(watch, tracker.listEnded(Date.now()));
      await factWriter.reportUnreadable(watch);
      factWriter.provedAlive(watch, listedFrom);
      if (!isInDoubt) await factWriter.setState(watch, 'live');
    },
    async changed(batch) {
      const observation = { now: Date.now(), watched: true };
      function read(event: WatchEvent | Compared): (FactWrite | Compared)[] {
        if (isCompared(event)) return [event];
        const { deleted, object, line } = event;
        return deleted ? tracker.sawDeleted(object, observation) : tracker.saw(object, observation, line);
      }
      const events = batch.changes<Compared>((line) => tracker.skim(line, observation.now));
      await inSlices(events, read, write, priority);
      await factWriter.reportUnreadable(watch);
    },
    provedAlive: (at) => factWriter.provedAlive(watch, at),
    resumed: () => factWriter.setState(watch, 'live'),
    failed(failure) {
      const state = stateAfter(failure, watch.watch.hasListed === true && !watch.isRevoked, tracker.size());
      return factWriter.setState(watch, state, state === 'absent' ? undefined : failure.why);
    },
  };
}
