import type { Durations } from '../model/history.ts';

/** Knuth's multiplier, which spreads close numbers far apart. */
const SCATTER = 2_654_435_761;

/** Hoare's selection: the value that a sort would put at `rank`. It moves none that is larger before that place. */
function select(values: number[], rank: number, from = 0): number {
  const at = (index: number): number => values[index] ?? 0;
  for (let [low, high] = [from, values.length - 1]; low < high;) {
    // Not the middle one, which is slow on times that rise and then fall.
    const pivot = at(low + ((Math.imul(low + high, SCATTER) >>> 0) % (high - low + 1)));
    let [left, right] = [low, high];
    while (left <= right) {
      while (at(left) < pivot) left++;
      while (at(right) > pivot) right--;
      if (left > right) break;
      const moved = at(left);
      values[left++] = at(right);
      values[right--] = moved;
    }
    if (right < rank) low = left;
    if (rank < left) high = right;
  }
  return at(rank);
}

/** Sorting a long history's times would hold up alerts for a tenth of a second. This reorders them too. */
export function durationsOf(times: number[]): Durations | undefined {
  const { length: count } = times;
  if (count === 0) return undefined;
  const mean = times.reduce((sum, time) => sum + time, 0) / count;
  const middle = (count - 1) >> 1;
  const median = (select(times, middle) + select(times, count >> 1, middle)) / 2;
  return { count, median, p90: select(times, Math.ceil(count * 0.9) - 1, middle), mean };
}
