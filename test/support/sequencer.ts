import { basename } from 'node:path';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Each of these runs many services at once, so they are kept apart. */
const BUSY = ['service-operations', 'service-receivers', 'service-delivery', 'service-blind', 'soak', 'service-alerts'];

const nameOf = ({ moduleId }: TestSpecification) => basename(moduleId, '.test.ts');

/** Merges the lists so that each is spread evenly over the whole. */
function spread<Item>(...lists: Item[][]) {
  const placed = lists.flatMap((list) => list.map((item, index) => ({ item, place: index / list.length })));
  return placed.sort((a, b) => a.place - b.place).map(({ item }) => item);
}

/** Files that start servers go first, with the heavy ones apart. The unit tests then fill the time that those wait. */
export class Sequencer extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const of = (name: string) =>
      files.filter(({ project }) => project.name === name).sort((a, b) => a.moduleId.localeCompare(b.moduleId));
    const busy = BUSY.flatMap((name) => of('integration').filter((file) => nameOf(file) === name));
    const light = of('integration').filter((file) => !busy.includes(file));
    const first = spread(busy, of('e2e'), light);
    return [...first, ...(await super.sort(files.filter((file) => !first.includes(file))))];
  }
}
