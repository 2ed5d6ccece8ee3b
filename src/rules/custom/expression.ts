import type { ParseResult } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import { shortLine } from '../../lib/text.ts';
import type { Expression, Verdict } from '../../model/custom-rule.ts';
import { ExpressionError, MOST_STEPS, TOO_COSTLY } from './cost.ts';
import { createEnvironment, type CelLibrary, type Environment } from './environment.ts';
import { rewrite, type Survey } from './rewrite.ts';

const LONGEST_EXPRESSION = 4096;
/** In RE2's instructions, which is about one for each character that a pattern can match. */
const LARGEST_PATTERN = 2000;
const ALL_PATTERNS = 10 * LARGEST_PATTERN;
const LIMITS = { maxDepth: 64, maxAstNodes: 500 };

type LibraryError = { code?: string; summary?: string; message: string; range?: { start: number } };

/** The library's own messages quote the object's values, so only their codes are read. */
const FAILURES: [codes: RegExp, why: string][] = [
  [
    /overload|^invalid_(logical|condition|comprehension|list)/,
    'an operator or a function got a value of the wrong type',
  ],
  [/_conversion_error$|^invalid_(timestamp|duration)$/, 'a value cannot be converted'],
  [/_by_zero$/, 'it divides by zero'],
  [/^numeric_overflow$/, 'a number is too large'],
  [/^index_out_of_range$/, 'an index is out of range'],
  [/^optional_value_missing$/, 'value() was called on a field that is not set'],
];

function whyFailed(error: unknown): string {
  if (error instanceof ExpressionError) return shortLine(error.message, 300);
  const { code = '' } = error as LibraryError;
  return FAILURES.find(([codes]) => codes.test(code))?.[1] ?? 'the expression cannot be evaluated';
}

function verdictOf(program: ParseResult, object: unknown, { budget }: Environment): Verdict {
  budget.left = MOST_STEPS;
  try {
    const value: unknown = program({ object });
    if (budget.left < 0) throw TOO_COSTLY;
    return typeof value === 'boolean' ? value : { error: 'its result is neither true nor false' };
  } catch (error) {
    return { error: whyFailed(budget.left < 0 ? TOO_COSTLY : error) };
  }
}

/** What to write instead, by what the library says. The first that fits is given. */
const CURES: [said: RegExp, cure: string][] = [
  [/^Unknown variable: now$|overload for 'now\(/, 'an expression has no clock, so use the rule\'s "for"'],
  [/^Unknown variable/, 'a field starts with "object.", and text needs quotes'],
  [/\boptional[<.]/, 'give a field that is selected with "?" a default, as in object.spec.?project.orValue(\'\')'],
  [/^Invalid escape/, "put r before the quotes of a pattern, as in r'^v\\d+'"],
  [/^Unexpected character/, 'the operators are ==, !=, &&, || and !'],
];

function mistakeOf({ summary, message }: LibraryError): string {
  const said = shortLine(summary?.replace('__matches', 'matches') ?? message, 200);
  const cure = CURES.find(([pattern]) => pattern.test(said))?.[1];
  return cure ? `${said}; ${cure}` : said;
}

function addPatterns(sources: string[], { patterns }: Environment): void {
  let size = 0;
  for (const source of sources) {
    const pattern = RE2JS.compile(source);
    size += pattern.programSize();
    if (pattern.programSize() > LARGEST_PATTERN) throw new ExpressionError('a pattern repeats too much; shorten it');
    if (size > ALL_PATTERNS) throw new ExpressionError('its patterns together repeat too much; shorten them');
    patterns.set(source, pattern);
  }
}

/** Returns a function that compiles an expression, or says what is wrong with it. */
export function expressionCompiler(cel: CelLibrary): (source: string) => Expression | { mistake: string } {
  const parser = new cel.Environment({ enableOptionalTypes: true, limits: LIMITS });
  const environment = createEnvironment(cel);

  function compile(source: string, parsed: ParseResult): Expression {
    const survey: Survey = { steps: 0, readsStatus: false, readsVolatile: false, patterns: [] };
    const program = environment.cel.parse(rewrite(parsed.ast, survey));
    const { error, type } = program.check();
    if (error) throw error;
    if (type !== 'bool' && type !== 'dyn') throw new ExpressionError(`must be true or false, but its type is ${type}`);
    addPatterns(survey.patterns, environment);
    const { readsStatus, readsVolatile } = survey;
    return { source, readsStatus, readsVolatile, test: (object) => verdictOf(program, object, environment) };
  }

  return (source) => {
    if (source.length > LONGEST_EXPRESSION) return { mistake: `is longer than ${LONGEST_EXPRESSION} characters` };
    let parsed: ParseResult | undefined;
    try {
      parsed = parser.parse(source);
      return compile(source, parsed);
    } catch (error) {
      // A later error's place is one in the rewritten text.
      const at = parsed ? undefined : (error as LibraryError).range?.start;
      const mistake = mistakeOf(error as LibraryError);
      return { mistake: at === undefined ? mistake : `is not valid CEL at character ${at + 1}: ${mistake}` };
    }
  };
}
