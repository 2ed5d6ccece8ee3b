import { fitsAny } from '../lib/glob.ts';
import { destinationName } from './destination.ts';
import type { Matchable } from './issue.ts';
import { MATCH_KEYS, type Matcher } from './settings.ts';

/** A server's URL, in any spelling and with or without `!`, stands for the name of that destination. */
function withNameOf(destination: string | undefined, globs: string[]): string[] {
  return globs.map((glob) => {
    const server = glob.replace(/^!/, '');
    return destinationName({ server }) === destination ? glob.replace(server, () => destination) : glob;
  });
}

export function matches(matcher: Matcher, { severity, reason, category, subject, routingLabels }: Matchable): boolean {
  const values = { severity, reason, category, ...subject, ...routingLabels };
  return (
    MATCH_KEYS.every((key) => {
      const globs = matcher[key];
      return !globs || fitsAny(key === 'destination' ? withNameOf(values[key], globs) : globs, values[key]);
    }) &&
    Object.entries(matcher.labels ?? {}).every(
      ([label, globs]) =>
        routingLabels.labels &&
        Object.hasOwn(routingLabels.labels, label) &&
        fitsAny(globs, routingLabels.labels[label]),
    )
  );
}

export function matcherText({ labels = {}, ...rest }: Matcher): string {
  const pairs = [
    ...Object.entries(rest),
    ...Object.entries(labels).map(([label, values]) => [`labels.${label}`, values] as const),
  ];
  return pairs.flatMap(([key, values]) => values.map((value) => `${key}=${value}`)).join(' ');
}
