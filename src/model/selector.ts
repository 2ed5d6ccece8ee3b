/** A Kubernetes label selector, with `matchLabels` written as `In` requirements. An empty one selects all. */
export type Selector = { key: string; operator: string; values: string[] }[];

export function selects(selector: Selector, labels: Record<string, string> = {}): boolean {
  return selector.every(({ key, operator, values }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    const isAmong = value !== undefined && values.includes(value);
    if (operator === 'In' || operator === 'NotIn') return isAmong === (operator === 'In');
    return operator === (value === undefined ? 'DoesNotExist' : 'Exists');
  });
}
