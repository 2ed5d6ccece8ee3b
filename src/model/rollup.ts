import { someOf } from '../lib/text.ts';
import type { Issue } from './issue.ts';

export const FEWEST_IN_ROLLUP = 3;

/** How many of its members a rollup names. */
export const MEMBERS_NAMED = 8;

const AFFECTED = 'Affected: ';

/** The line of a rollup's details that names its first members. Give `total` if there are more than `names`. */
export function affectedLine(names: string[], total = names.length): string {
  return AFFECTED + someOf(names, MEMBERS_NAMED, total);
}

type Largest = NonNullable<Issue['description']['largest']>;

/** What a rollup is to remember of its size: the present one, unless it has been larger. */
export function largestOf(stored: Issue | undefined, present: Largest): Largest {
  const earlier = stored?.description.largest;
  return earlier && earlier.affected > present.affected ? earlier : present;
}

/** A rollup whose members were fixed one by one ends with all of them counted and named, and not only the last. */
export function atItsLargest({ description }: Issue): Pick<Issue, 'affected' | 'description'> | undefined {
  if (!description.largest) return undefined;
  const { affected, what, listed } = description.largest;
  const details = description.details?.map((line) => (line.startsWith(AFFECTED) ? (listed ?? line) : line));
  return { affected, description: { ...description, what, details } };
}
