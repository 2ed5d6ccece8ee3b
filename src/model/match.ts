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

type Values = Partial<Record<(typeof MATCH_KEYS)[number], string>>;

function valueOf(key: keyof Values, issue: Matchable): string | undefined {
  const { routingLabels, subject } = issue;
  if (key === 'severity' || key === 'reason' || key === 'category') return issue[key];
  const holder: Values = key in routingLabels ? routingLabels : subject;
  return holder[key];
}

export function matches(matcher: Matcher, issue: Matchable): boolean {
  const { routingLabels } = issue;
  return (
    MATCH_KEYS.every((key) => {
      const globs = matcher[key];
      if (!globs) return true;
      const value = valueOf(key, issue);
      return fitsAny(key === 'destination' ? withNameOf(value, globs) : globs, value);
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
