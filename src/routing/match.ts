import picomatch from 'picomatch';
import { destinationName } from '../model/destination.ts';
import type { Issue } from '../model/issue.ts';
import { MATCH_KEYS, type Matcher } from '../model/settings.ts';

export type Matchable = Pick<Issue, 'severity' | 'reason' | 'category' | 'subject' | 'traits'>;

const compiled = new WeakMap<string[], (value: string) => boolean>();

function fits(globs: string[], value: string | undefined): boolean {
  if (value === undefined) return false;
  let test = compiled.get(globs);
  // `bash` lets a star span slashes, as it must in a server URL.
  if (!test) compiled.set(globs, (test = picomatch(globs.filter(Boolean), { bash: true, dot: true })));
  return globs.includes(value) || test(value);
}

export function matches(matcher: Matcher, { severity, reason, category, subject, traits }: Matchable): boolean {
  const values = { severity, reason, category, ...subject, ...traits };
  const namesDestination = (server: string): boolean => destinationName({ server }) === traits.destination;
  return (
    MATCH_KEYS.every((key) => {
      const globs = matcher[key];
      return !globs || fits(globs, values[key]) || (key === 'destination' && globs.some(namesDestination));
    }) &&
    Object.entries(matcher.labels ?? {}).every(
      ([label, globs]) => traits.labels && Object.hasOwn(traits.labels, label) && fits(globs, traits.labels[label]),
    )
  );
}
