import type { ASTNode } from '@marcbachmann/cel-js';
import { unknownWord } from '../../lib/schema.ts';
import { ExpressionError, METHOD_STEPS, stepsOfText } from './cost.ts';
import { chainOf, isSelection } from './select.ts';

// The library counts no cost, reads JSON's numbers as doubles, matches with JavaScript's RegExp and takes only plain
// paths in has(). So an expression is written out again around the functions of environment.ts, which start with "__".

/** What a pass over an expression finds out. `steps` is the cost of its nodes. */
export type Survey = { steps: number; readsStatus: boolean; readsVolatile: boolean; patterns: string[] };

const LOOPS = ['all', 'exists', 'exists_one', 'filter', 'map'];
/** They do not look inside their operands. */
const FREE_METHODS = ['bind', 'hasValue', 'value', 'or', 'orValue'];

const OBJECT_FIELDS = [
  'apiVersion',
  'kind',
  'metadata',
  'spec',
  'status',
  'operation',
  'data',
  'binaryData',
  'immutable',
];
const METADATA_FIELDS = [
  'name',
  'generateName',
  'namespace',
  'uid',
  'resourceVersion',
  'generation',
  'labels',
  'annotations',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'ownerReferences',
  'finalizers',
  'managedFields',
];

const VOLATILE_FIELDS = ['reconciledAt', 'resourceVersion', 'generation', 'managedFields'];

function checkField(key: unknown, known: string[]): void {
  if (typeof key === 'string' && !known.includes(key)) throw new ExpressionError(unknownWord('field', key, known));
}

function checkedName(name: string): string {
  if (name.startsWith('__')) throw new ExpressionError(`a name cannot start with "__", as ${name} does`);
  return name;
}

/** Looks at what a chain takes from `object`, as far as that is the same for every kind. */
function surveyChain(node: ASTNode, survey: Survey): void {
  const { root, steps } = chainOf(node);
  if (root.op !== 'id' || root.args !== 'object') return;
  const [first, second] = steps.map(({ key }) => key);
  checkField(first, OBJECT_FIELDS);
  if (first === 'metadata') checkField(second, METADATA_FIELDS);
  if (typeof first !== 'string' || first === 'status') survey.readsStatus = true;
  const mayBeVolatile = typeof second !== 'string' || VOLATILE_FIELDS.includes(second);
  if (typeof first !== 'string' || (['metadata', 'status'].includes(first) && mayBeVolatile))
    survey.readsVolatile = true;
}

function chain(node: ASTNode, survey: Survey): string {
  if (node.op === 'id') return checkedName(node.args);
  if (!isSelection(node)) return `(${rewrite(node, survey)})`;
  const [operand, key] = node.args;
  const from = chain(operand, survey);
  return typeof key === 'string' ? from + node.op + key : `${from}${node.op.slice(0, -1)}${passed(key, survey)}]`;
}

/** An operand whose size is paid for. */
function passed(node: ASTNode, survey: Survey, isDeep = false): string {
  const text = rewrite(node, survey);
  return node.op === 'value' ? text : `${isDeep ? '__deep' : '__shallow'}(${text})`;
}

/** A loop's body pays for its nodes each time. `decisive` is the value of a condition that ends its loop. */
function repeated(node: ASTNode, survey: Survey, decisive: boolean | null): string {
  const before = survey.steps;
  const text = rewrite(node, survey);
  return `__repeat(${survey.steps - before}, ${decisive}, ${decisive === null ? text : `__condition(${text})`})`;
}

function match(text: ASTNode, pattern: ASTNode, survey: Survey): string {
  if (pattern.op === 'value' && typeof pattern.args === 'string') survey.patterns.push(pattern.args);
  return `__matches(${passed(text, survey)}, ${passed(pattern, survey)})`;
}

function call(name: string, args: ASTNode[], survey: Survey): string {
  const [first, second] = args;
  if (name === 'has') {
    if (first?.op !== '.' || second)
      throw new ExpressionError(`has() takes a field, as in has(object.spec.project); for a key, write 'key' in map`);
    surveyChain(first, survey);
    return `__has(${chain(first, survey)})`;
  }
  if (name === 'matches' && first && second && args.length === 2) return match(first, second, survey);
  if (name === 'duration' && first && !second) return `duration(__duration(${passed(first, survey)}))`;
  return `${checkedName(name)}(${args.map((each) => passed(each, survey)).join(', ')})`;
}

function method(name: string, receiver: ASTNode, args: ASTNode[], survey: Survey): string {
  const [first, ...rest] = args;
  if (name === 'matches' && first && rest.length === 0) return match(receiver, first, survey);
  if (FREE_METHODS.includes(name))
    return `(${rewrite(receiver, survey)}).${name}(${args.map((each) => rewrite(each, survey)).join(', ')})`;
  const from = passed(receiver, survey, name === 'join');
  if (LOOPS.includes(name) && first) {
    const bodies = rest.map((each) =>
      repeated(each, survey, name === 'all' || name === 'exists' ? name === 'exists' : null),
    );
    return `(${from}).${name}(${[rewrite(first, survey), ...bodies].join(', ')})`;
  }
  const given = args.map((each) => passed(each, survey));
  if (!first || !METHOD_STEPS.has(name)) return `(${from}).${checkedName(name)}(${given.join(', ')})`;
  const paid = given.with(0, `__argument('${name}', __receiver, ${given[0]})`);
  return `cel.bind(__receiver, ${from}, __receiver.${name}(${paid.join(', ')}))`;
}

/** Throws an ExpressionError for a mistake that it sees. */
export function rewrite(node: ASTNode, survey: Survey): string {
  survey.steps++;
  switch (node.op) {
    case 'value':
      survey.steps += stepsOfText(node.end - node.start) - 1;
      return node.input.slice(node.start, node.end);
    case 'id':
      surveyChain(node, survey);
      return checkedName(node.args);
    case '.':
    case '.?':
    case '[]':
    case '[?]':
      surveyChain(node, survey);
      return `__select(${chain(node, survey)})`;
    case 'call':
      return call(...node.args, survey);
    case 'rcall':
      return method(...node.args, survey);
    case 'list':
      return `[${node.args.map((item) => rewrite(item, survey)).join(', ')}]`;
    case 'map':
      return `{${node.args.map(([key, value]) => `${passed(key, survey, true)}: ${rewrite(value, survey)}`).join(', ')}}`;
    case '?:': {
      const [condition, then, otherwise] = node.args.map((each) => rewrite(each, survey));
      return `(${condition} ? ${then} : ${otherwise})`;
    }
    case '!_':
    case '-_':
      return `(${node.op[0]}${rewrite(node.args, survey)})`;
    case '&&':
    case '||':
      return `(__condition(${rewrite(node.args[0], survey)}) ${node.op} ${rewrite(node.args[1], survey)})`;
    default: {
      const isEquality = node.op === '==' || node.op === '!=';
      const [left, right] = node.args;
      if (isEquality && right.op === 'value' && typeof right.args === 'string')
        return `__compareText(${rewrite(left, survey)} ${node.op} ${rewrite(right, survey)})`;
      const isDeep = node.op === 'in' || (isEquality && node.args.every(({ op }) => op !== 'value'));
      return `(${node.args.map((each) => passed(each, survey, isDeep)).join(` ${node.op} `)})`;
    }
  }
}
