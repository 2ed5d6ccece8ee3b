import type { Path } from './path.ts';

const QUANTITY = /^([+-]?[\d.]{1,64}(?:[eE][+-]?\d{1,9})?)([numkMGTPE]|[KMGTPE]i)?$/;
const IMAGE = /^[\w./:-]{1,200}(@sha\d+:[0-9a-f]{1,128})?$/;

function amountOf(value: unknown): number {
  const [, digits, unit = ' '] = QUANTITY.exec(`${value as string}`) ?? [];
  const scale = unit.endsWith('i')
    ? 1024 ** ('KMGTPE'.indexOf(unit.charAt(0)) + 1)
    : 1000 ** ('num kMGTPE'.indexOf(unit) - 3);
  return Number((Number(digits) * scale).toPrecision(12));
}

function isScalar(value: unknown): value is string | number {
  return typeof value === 'string' || typeof value === 'number';
}

/** The API server respells a quantity: `0.5` becomes `500m`, and `1024Mi` becomes `1Gi`. */
export function isSameQuantity(path: Path, a: unknown, b: unknown): boolean {
  const isQuantity = path.at(-1) === 'sizeLimit' || /^(limits|requests|hard|capacity)$/.test(String(path.at(-2)));
  return isQuantity && isScalar(a) && isScalar(b) && amountOf(a) === amountOf(b);
}

/** Where Helm values sit in an Application, an ApplicationSet or a HelmRelease, whatever they are named inside. */
export function isHelmValue(path: Path): boolean {
  return (path[0] === 'spec' && path[1] === 'values') || (path[0] === 'spec' && path.includes('helm'));
}

/** The value, if it is of the short list that a message may show: replicas, images and resources. */
export function safeValue(path: Path, value: unknown): string | number | undefined {
  if (!isScalar(value) || path[0] !== 'spec' || isHelmValue(path)) return undefined;
  const tail = path.slice(-3).join(' ');
  const isSafe =
    (tail === 'spec replicas' && typeof value === 'number') ||
    (/^(containers|initContainers) \d+ image$/.test(tail) && IMAGE.test(String(value))) ||
    (/^resources (limits|requests) /.test(tail) && QUANTITY.test(String(value)));
  return isSafe ? value : undefined;
}
