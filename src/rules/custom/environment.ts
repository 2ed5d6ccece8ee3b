import type * as Cel from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import {
  ExpressionError,
  METHOD_STEPS,
  spend,
  spendOnValue,
  stepsOfDuration,
  stepsOfMatch,
  type Budget,
} from './cost.ts';
import { celValueOf, chainOf, select } from './select.ts';

/** It is passed in, so that it loads only when the configuration has a custom rule. */
export type CelLibrary = typeof Cel;

/** `patterns` are those that are written in an expression, compiled. */
export type Environment = { cel: Cel.Environment; budget: Budget; patterns: Map<string, RE2JS> };

type Evaluator = { run(node: Cel.ASTNode, context: unknown): unknown };
type Checker = { check(node: Cel.ASTNode, context: unknown): unknown; getType(name: string): unknown };
type Evaluate = (evaluator: Evaluator, macro: unknown, context: unknown) => unknown;
type Operands = [Cel.ASTNode, ...Cel.ASTNode[]];

/** The library makes a stack trace for each of its errors. */
const ERROR_STEPS = 500;
const THROW_STEPS = 50;
const LONGEST_COMPUTED_PATTERN = 100;
const COMPILE_STEPS = { each: 5000, perInstruction: 50 };

const BAD_PATTERN = new ExpressionError(
  `a computed pattern is not valid RE2, or is longer than ${LONGEST_COMPUTED_PATTERN} characters`,
);

/** Adds a macro that has the type of its last operand, unless `type` is given. */
function addMacro({ cel }: Environment, signature: string, build: (args: Operands) => Evaluate, type?: string): void {
  cel.registerFunction(`${signature}: dyn`, ({ args }: { args: Operands }) => ({
    async: false,
    evaluate: build(args),
    typeCheck(checker: Checker, _macro: unknown, context: unknown) {
      const types = args.map((each) => checker.check(each, context));
      return type ? checker.getType(type) : types.at(-1);
    },
  }));
}

function addSelection(environment: Environment, { Optional }: CelLibrary): void {
  const { budget } = environment;
  const selection =
    (isTest: boolean) =>
    ([node]: Operands): Evaluate => {
      const { root, steps } = chainOf(node);
      const last = steps.at(-1);
      return (evaluator, _macro, context) => {
        spend(budget, steps.length);
        let value = evaluator.run(root, context);
        const fromOptional = value instanceof Optional;
        if (value instanceof Optional) value = value.orValue(null);
        for (const step of steps) {
          value = select(value, typeof step.key === 'string' ? step.key : evaluator.run(step.key, context), step);
          if (value !== undefined) continue;
          if (fromOptional || step.isOptional || (isTest && step === last)) break;
          throw step.missing;
        }
        // To Kubernetes, a field that is null is not set.
        if (isTest) return value != null;
        const converted = celValueOf(value);
        if (converted !== value) spendOnValue(budget, converted, false);
        return fromOptional || last?.isOptional ? Optional.of(converted ?? undefined) : converted;
      };
    };
  addMacro(environment, '__select(ast)', selection(false));
  addMacro(environment, '__has(ast)', selection(true), 'bool');
}

function addCosts(environment: Environment, { Optional }: CelLibrary): void {
  const { budget } = environment;
  const paying =
    (pay: (value: unknown) => void) =>
    ([node]: Operands): Evaluate =>
    (evaluator, _macro, context) => {
      const value = evaluator.run(node, context);
      pay(value instanceof Optional ? value.orValue(null) : value);
      return value;
    };
  const shallow = paying((value) => spendOnValue(budget, value, false));
  const deep = paying((value) => spendOnValue(budget, value, true));
  const duration = paying((value) => spend(budget, stepsOfDuration(value)));
  addMacro(environment, '__shallow(ast)', shallow);
  addMacro(environment, '__deep(ast)', deep);
  addMacro(environment, '__duration(ast)', duration);

  addMacro(environment, '__argument(ast, ast, ast)', (args) => {
    const [name, receiver, argument] = args as [Cel.ASTNode, Cel.ASTNode, Cel.ASTNode];
    const stepsOf = METHOD_STEPS.get(name.args as string);
    return (evaluator, _macro, context) => {
      const value = evaluator.run(argument, context);
      spend(budget, stepsOf?.(evaluator.run(receiver, context), value) ?? 0);
      return value;
    };
  });

  addMacro(environment, '__repeat(ast, ast, ast)', (args) => {
    const [count, { args: decisive }, node] = args as [Cel.ASTNode, Cel.ASTNode, Cel.ASTNode];
    const steps = Number(count.args);
    return (evaluator, _macro, context) => {
      // A throw would not end `all` or `exists`. Their result is discarded once the steps are used up.
      if (budget.left < 0 && decisive !== null) return decisive;
      spend(budget, steps);
      return evaluator.run(node, context);
    };
  });

  // CEL goes on after a condition that fails, in case another one decides.
  addMacro(environment, '__condition(ast)', ([node]) => (evaluator, _macro, context) => {
    try {
      const value = evaluator.run(node, context);
      if (typeof value !== 'boolean') spend(budget, ERROR_STEPS);
      return value;
    } catch (error) {
      budget.left -= error instanceof ExpressionError ? THROW_STEPS : ERROR_STEPS;
      throw error;
    }
  });
}

/** The most common test by far, without the library's search for an overload. */
function addTextComparison(environment: Environment): void {
  addMacro(environment, '__compareText(ast)', ([{ op, args }]) => {
    const [left, { args: text }] = args as [Cel.ASTNode, Cel.ASTNode];
    const wantsEqual = op === '==';
    return (evaluator, _macro, context) => (evaluator.run(left, context) === text) === wantsEqual;
  });
}

function addMatching({ cel, budget, patterns }: Environment): void {
  function computed(source: string): RE2JS {
    spend(budget, COMPILE_STEPS.each);
    if (source.length > LONGEST_COMPUTED_PATTERN) throw BAD_PATTERN;
    try {
      const pattern = RE2JS.compile(source);
      budget.left -= pattern.programSize() * COMPILE_STEPS.perInstruction;
      return pattern;
    } catch {
      throw BAD_PATTERN;
    }
  }
  function matches(text: string, source: string): boolean {
    const pattern = patterns.get(source) ?? computed(source);
    spend(budget, stepsOfMatch(text, pattern.programSize()));
    return pattern.test(text);
  }
  cel.registerFunction('__matches(string, string): bool', matches, { async: false });
}

/** CEL with the variable `object`, and the functions that rewrite.ts puts into an expression. */
export function createEnvironment(cel: CelLibrary): Environment {
  const options = { enableOptionalTypes: true, homogeneousAggregateLiterals: false, limits: { maxDepth: 1000 } };
  const environment = {
    cel: new cel.Environment(options).registerVariable('object', 'dyn'),
    budget: { left: 0 },
    patterns: new Map(),
  };
  addSelection(environment, cel);
  addCosts(environment, cel);
  addTextComparison(environment);
  addMatching(environment);
  return environment;
}
