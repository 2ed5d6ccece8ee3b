import { fitsAny } from '../lib/glob.ts';
import { memoized } from '../lib/memo.ts';
import { destinationName } from './destination.ts';
import { MANAGER_KINDS, WORKLOAD_KINDS } from './facts.ts';
import { FLUX_SOURCE_KINDS } from './flux-facts.ts';
import type { Matchable } from './issue.ts';
import { parseSelector, selects } from './selector.ts';
import { MATCH_KEYS, type Matcher } from './settings.ts';

/** A server's URL, in any spelling and with or without `!`, stands for the name of that destination. */
function withNameOf(destination: string | undefined, globs: string[]): string[] {
  return globs.map((glob) => {
    const server = glob.replace(/^!/, '');
    return destinationName({ server }) === destination ? glob.replace(server, () => destination) : glob;
  });
}

type Values = Partial<Record<(typeof MATCH_KEYS)[number], string>>;

export function valueOf(key: keyof Values, issue: Matchable): string | undefined {
  const { routingLabels, subject } = issue;
  if (key === 'severity' || key === 'reason' || key === 'category') return issue[key];
  const holder: Values = key in routingLabels ? routingLabels : subject;
  return holder[key];
}

const LABELLED_KINDS = new Set([
  ...MANAGER_KINDS,
  ...WORKLOAD_KINDS,
  ...FLUX_SOURCE_KINDS,
  'ApplicationSet',
  'AppProject',
]);

const parsed = memoized((typed) => ({ selector: parseSelector(typed) }), 5000);

/** `env!=dev` selects an object with no labels, but not a rollup, whose members may all be in dev. */
function isSelected(typed: string, { subject, routingLabels: { labels } }: Matchable): boolean {
  const { selector } = parsed(typed);
  return (
    selector !== undefined && (labels !== undefined || LABELLED_KINDS.has(subject.kind)) && selects(selector, labels)
  );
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
    (matcher.selector?.some((typed) => isSelected(typed, issue)) ?? true) &&
    Object.entries(matcher.labels ?? {}).every(
      ([label, globs]) =>
        routingLabels.labels &&
        Object.hasOwn(routingLabels.labels, label) &&
        fitsAny(globs, routingLabels.labels[label]),
    )
  );
}

/** An object in place of an issue, for a matcher in which the config refuses a severity and a category. */
export function asMatchable(
  { subject, routingLabels }: Pick<Matchable, 'subject' | 'routingLabels'>,
  reason = '',
): Matchable {
  return { severity: 'info', reason, category: '', subject, routingLabels };
}

export function matcherText({ labels = {}, ...rest }: Matcher): string {
  const pairs = [
    ...Object.entries(rest),
    ...Object.entries(labels).map(([label, values]) => [`labels.${label}`, values] as const),
  ];
  return pairs.flatMap(([key, values]) => values.map((value) => `${key}=${value}`)).join(' ');
}
