import type { ASTNode } from '@marcbachmann/cel-js';
import { ExpressionError } from './cost.ts';

type Selection = Extract<ASTNode, { op: '.' | '.?' | '[]' | '[?]' }>;

/** One link of a chain such as `object.spec.?sources[0]`. `key` is a node when it has to be evaluated. */
type Step = { key: string | ASTNode; isOptional: boolean; missing: ExpressionError; misfit: ExpressionError };

export function isSelection(node: ASTNode): node is Selection {
  return node.op === '.' || node.op === '.?' || node.op === '[]' || node.op === '[?]';
}

function stepText({ args: [, key] }: Selection): string {
  if (typeof key === 'string') return `.${key}`;
  return `[${key.op === 'value' ? key.input.slice(key.start, key.end) : '…'}]`;
}

/** A chain's first value and its steps. Every step after an optional one is optional too. */
export function chainOf(node: ASTNode): { root: ASTNode; steps: Step[]; text: string } {
  if (!isSelection(node)) return { root: node, steps: [], text: node.op === 'id' ? node.args : '(…)' };
  const [operand, key] = node.args;
  const before = chainOf(operand);
  const text = before.text + stepText(node);
  const step = {
    key: typeof key !== 'string' && key.op === 'value' && typeof key.args === 'string' ? key.args : key,
    isOptional: node.op.includes('?') || before.steps.at(-1)?.isOptional === true,
    missing: new ExpressionError(`${text} is not set; test for it first, or select it with "?"`),
    misfit: new ExpressionError(`${before.text} is not of a type that has ${stepText(node)}`),
  };
  return { root: before.root, steps: [...before.steps, step], text };
}

/** Undefined where there is no such field or item. */
export function select(from: unknown, key: unknown, step: Step): unknown {
  if (from === null) return undefined;
  if (typeof from !== 'object') throw step.misfit;
  if (Array.isArray(from)) {
    if (typeof key !== 'bigint') throw step.misfit;
    return from[Number(key)];
  }
  if (from instanceof Map) return from.get(key);
  return Object.hasOwn(from, key as string) ? (from as Record<string, unknown>)[key as string] : undefined;
}

/** A value from JSON as Kubernetes gives it to CEL, where a whole number is an `int`. */
export function celValueOf(value: unknown): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return typeof value[0] === 'number' ? value.map(celValueOf) : value;
  // The library tells a map by its `constructor`, which a label of that name would hide.
  return typeof value.constructor === 'string' ? new Map(Object.entries(value)) : value;
}
