/** The most that one expression may do on one object. A step is about one operator, one list item or ten characters. */
export const MOST_STEPS = 80_000;
const CHARACTERS_PER_STEP = 10;
const STEPS_PER_KEY = 10;

/** An error whose message quotes only the expression, so it may be stored and shown. */
export class ExpressionError extends Error {}

/** Made once, as a loop may catch it for every item. `toLocaleString` here would cost each process 6 MB. */
export const TOO_COSTLY = new ExpressionError(`it takes more than ${MOST_STEPS / 1000},000 steps`);

/** The steps that the evaluation in progress has left. */
export type Budget = { left: number };

export function spend(budget: Budget, steps: number): void {
  budget.left -= steps;
  if (budget.left < 0) throw TOO_COSTLY;
}

export function stepsOfText(length: number): number {
  return Math.ceil(length / CHARACTERS_PER_STEP);
}

function itemsOf(budget: Budget, value: object): unknown[] {
  if (Array.isArray(value)) return value;
  if (value instanceof Map) return [...value.values()];
  // Listing a large mapping takes far longer for each entry than a pass over a list does.
  spend(budget, Object.keys(value).length * STEPS_PER_KEY);
  return Object.values(value);
}

/** Pays for one pass over a value. It pays as it goes, since a list that holds another many times can be vast. */
export function spendOnValue(budget: Budget, value: unknown, isDeep: boolean): void {
  if (typeof value === 'string' || value instanceof Uint8Array) return spend(budget, stepsOfText(value.length));
  if (typeof value !== 'object' || value === null) return;
  const items = itemsOf(budget, value);
  spend(budget, items.length);
  if (isDeep) for (const item of items) spendOnValue(budget, item, true);
}

function lengthOf(value: unknown): number {
  return typeof value === 'string' || Array.isArray(value) ? value.length : 0;
}

function stepsOfSearch(text: unknown, sought: unknown): number {
  return stepsOfText(lengthOf(text)) * stepsOfText(lengthOf(sought));
}

const TIME_ZONE_STEPS = 2000;
const TIME_PARTS = ['Date', 'DayOfMonth', 'DayOfWeek', 'DayOfYear', 'FullYear', 'Hours', 'Minutes', 'Month', 'Seconds'];

/** The methods that cost more than a pass over their receiver and their first argument. */
export const METHOD_STEPS = new Map<string, (receiver: unknown, argument: unknown) => number>([
  ...['contains', 'indexOf', 'lastIndexOf', 'split'].map((name) => [name, stepsOfSearch] as const),
  ...TIME_PARTS.map((part) => [`get${part}`, () => TIME_ZONE_STEPS] as const),
  ['join', (list, separator) => stepsOfText(lengthOf(list) * lengthOf(separator))],
]);

/** The library reads a duration with a pattern that backtracks. */
export function stepsOfDuration(text: unknown): number {
  return stepsOfText(lengthOf(text)) ** 3 * CHARACTERS_PER_STEP;
}

/** RE2 visits each instruction of a pattern at most once for each character. */
export function stepsOfMatch(text: string, instructions: number): number {
  return stepsOfText((text.length + 1) * instructions);
}
