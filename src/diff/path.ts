/** Keys of mappings, and positions in lists. */
export type Path = (string | number)[];

export type Mapping = Record<string, unknown>;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function childOf(value: unknown, step: string | number): unknown {
  if (Array.isArray(value)) return typeof step === 'number' ? value[step] : undefined;
  return isMapping(value) && Object.hasOwn(value, step) ? value[step] : undefined;
}

export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce<unknown>(childOf, value);
}

export function isPath(path: Path, ...steps: string[]): boolean {
  return path.length === steps.length && steps.every((step, index) => path[index] === step);
}

export function pointerOf(path: Path): string {
  const escaped = (step: string): string =>
    /[~/]/.test(step) ? step.split('~').join('~0').split('/').join('~1') : step;
  return path.map((step) => `/${escaped(String(step))}`).join('');
}

export function stepsOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** For people, with list items by name: `containers[app].env[MODE].value`. */
export function labelOf(object: unknown, path: Path): string {
  const steps = path.map((step, index) => {
    if (typeof step === 'string') return /^[\w-]+$/.test(step) ? `.${step}` : `[${step}]`;
    const name = valueAt(object, [...path.slice(0, index + 1), 'name']);
    return `[${typeof name === 'string' ? name : step}]`;
  });
  return steps
    .join('')
    .replace(/^\.spec(\.jobTemplate\.spec)?\.template\.spec(?=\.)/, '')
    .replace(/^\./, '');
}
