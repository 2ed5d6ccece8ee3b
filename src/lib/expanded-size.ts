const DEEPEST = 400;

/**
 * What is left of `budget` after one for each value and each character of text. YAML aliases count each time.
 * It stops, and is negative, as soon as the budget is spent or an alias leads back to itself.
 */
export function spend(value: unknown, budget: number, depth = 0): number {
  if (budget < 0 || depth > DEEPEST) return -1;
  if (typeof value === 'string') return budget - 1 - value.length;
  if (typeof value !== 'object' || value === null) return budget - 1;
  return Object.values(value).reduce<number>((left, child) => spend(child, left, depth + 1), budget - 1);
}
