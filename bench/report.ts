/** A line of the table. One without `met` has no target, and is there to explain the others. */
export type Line = { measure: string; ours: string; beside?: string; ratio?: number; target?: string; met?: boolean };

/** Three digits or so, which is as much as a run can tell. */
export function figure(value: number): string {
  return value.toLocaleString('en', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

export function duration(ms: number): string {
  return ms < 1000 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`;
}

export function markdown(lines: Line[]): string {
  const rows = lines.map(({ measure, ours, beside = '', ratio, target = '', met }) => [
    measure,
    ours,
    beside,
    ratio === undefined ? '' : ratio.toLocaleString('en', { maximumSignificantDigits: 3 }),
    target,
    met === undefined ? '' : met ? 'yes' : '**no**',
  ]);
  const head = ['Measure', 'Driftbell', 'Beside', 'Ratio', 'Target', 'Met'];
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** By nearest rank. */
export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]!;
}
