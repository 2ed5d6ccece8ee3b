// Serves the plain fleet: one cluster with nothing but Applications. Argument: the fleet's size.
import { randomUUID } from 'node:crypto';
import { indicesBelow, mixedApplication, nameOf, NAMESPACE, syncOf, timestamp, type Sync } from '../fleet.ts';
import { serveClusters } from './api.ts';
import { collectionOf } from './collection.ts';
import { TYPES } from './kinds.ts';
import { paced } from './pace.ts';
import type { LastEvent } from './start.ts';

/**
 * One event for each Application in each pass, all at once or evenly over `overMs`. Each moves `reconciledAt`.
 * `only` names the Applications, if it is not all.
 */
export type Publication = { passes?: number; sync?: Sync; overMs?: number; only?: number[] };

type Slot = 'version' | 'sync' | 'reconciledAt';

const size = Number(process.argv[2]);
const startedAt = Date.now();

/** The JSON, rendered once, with gaps for what changes. */
function partsOf(index: number): (Buffer | Slot)[] {
  const app = mixedApplication(index, startedAt, '<sync>');
  Object.assign(app.metadata, { uid: randomUUID(), resourceVersion: '<version>' });
  app.status.reconciledAt = '<reconciledAt>';
  const parts = JSON.stringify(app).split(/<(\w+)>/);
  return parts.map((part, place) => (place % 2 ? (part as Slot) : Buffer.from(part)));
}

const parts = indicesBelow(size).map(partsOf);
const firstCompared = Math.floor(startedAt / 1000) * 1000 - 120_000;
const applications = collectionOf(
  TYPES.applications,
  indicesBelow(size).map((index) => ({
    index,
    name: nameOf(index),
    namespace: NAMESPACE,
    sync: syncOf(index),
    reconciledAt: firstCompared,
  })),
  ({ index, sync, reconciledAt }, version) => {
    const values = { version: String(version), sync, reconciledAt: timestamp(reconciledAt) };
    return parts[index]!.map((part) => (typeof part === 'string' ? Buffer.from(values[part]) : part));
  },
);

async function publish({ passes = 1, sync, overMs = 0, only }: Publication): Promise<LastEvent> {
  const count = passes * (only?.length ?? size);
  const indexAt = (turn: number): number => only?.[turn % only.length] ?? turn % size;
  function send(turn: number): void {
    const before = applications.at(indexAt(turn));
    applications.change(before.index, { sync: sync ?? before.sync, reconciledAt: before.reconciledAt + 1000 });
  }
  await paced(count, overMs / count, send, applications.flush);
  return applications.at(indexAt(count - 1));
}

await serveClusters([{ applications }], { publish });
