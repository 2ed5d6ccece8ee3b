/** A stored record, or undefined if it is absent or corrupt. `isWhole` may throw on a value of another shape. */
export function readable<Value>(
  json: string | null | undefined,
  decode: (json: string) => Value,
  isWhole: (value: Value) => boolean,
): Value | undefined {
  if (!json) return undefined;
  try {
    const value = decode(json);
    return isWhole(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
