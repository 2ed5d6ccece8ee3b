/** A part that should be getting on with something. `mark` changes whenever it does. */
export type Sign = { part: string; mark: number | string; patienceMs: number };

export type Stall = Sign & { stillMs: number };

/**
 * How long each part has stood still. Time is added step by step and not read from a clock,
 * so that a process that was paused does not take itself for wedged.
 */
export function stallsAfter(before: Stall[], signs: Sign[], stepMs: number): Stall[] {
  const earlier = new Map(before.map((stall) => [stall.part, stall]));
  return signs.map((sign) => {
    const last = earlier.get(sign.part);
    return { ...sign, stillMs: last?.mark === sign.mark ? last.stillMs + stepMs : 0 };
  });
}

export function wedgedAmong(stalls: Stall[]): string[] {
  return stalls.filter(({ stillMs, patienceMs }) => stillMs >= patienceMs).map(({ part }) => part);
}
