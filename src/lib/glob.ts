import picomatch from 'picomatch';
import { linearTest } from './linear-regexp.ts';
import { memoized } from './memo.ts';

export const MAX_GLOB_LENGTH = 512;

/** With one star and no groups there is only one choice to go back on, so JavaScript's faster engine is linear too. */
const SIMPLE = /^[^*()[\]{}|+\\"]*(\*[^*()[\]{}|+\\"]*)?$/;

type Test = (value: string) => boolean;

/** A star also matches slashes, which server URLs need. Undefined for what cannot be matched in linear time. */
function compile(glob: string): Test | undefined {
  if (glob === '' || glob.length > MAX_GLOB_LENGTH) return undefined;
  try {
    const pattern = picomatch.makeRe(glob, { bash: true, dot: true });
    return SIMPLE.test(glob) ? (value) => pattern.test(value) : linearTest(pattern);
  } catch {
    return undefined;
  }
}

const compiled = memoized((glob) => ({ test: compile(glob) }), 5000);

export function isGlob(glob: string): boolean {
  return compiled(glob).test !== undefined;
}

function fits(glob: string, value: string): boolean {
  return glob === value || glob === '*' || (value !== '' && compiled(glob).test?.(value) === true);
}

/**
 * Whether a value fits a list of globs. Those that start with `!` exclude, and a list of nothing else takes the rest.
 * A missing value fits no list, and a blank one only a list with `*`.
 */
export function fitsAny(globs: string[], value: string | undefined): boolean {
  if (value === undefined) return false;
  const including = globs.filter((glob) => !glob.startsWith('!'));
  const isIncluded =
    including.length > 0 ? including.some((glob) => fits(glob, value)) : globs.length > 0 && value !== '';
  // By itself, `!dev` fits all that it does not exclude.
  return isIncluded && (value === '' || globs.every((glob) => !glob.startsWith('!') || fits(glob, value)));
}
