import { fields, textMap, type Fields } from '../lib/fields.ts';
import type { CustomCheck, Verdict, VerdictHistory, Verdicts } from '../model/custom-rule.ts';
import type { Fact, WatchedKind } from '../model/facts.ts';
import { badSince } from '../model/transitions.ts';
import { KINDS } from './index.ts';
import type { Observation } from './kind.ts';
import { withReading } from './transitions.ts';

/** `previous` is what was stored for the same object. */
type VerdictRecorder = (fact: Fact, object: Fields, previous: Verdicts | undefined, observation: Observation) => void;

function historyAfter(
  before: VerdictHistory | undefined,
  verdict: Verdict,
  version: string,
  observation: Observation,
): VerdictHistory | undefined {
  const { transitions: earlier = [], foundBy } = before ?? {};
  // The expression changed and the object need not have, so this is no recovery.
  if (verdict === false && foundBy !== version && badSince(earlier)) return undefined;
  const signal = verdict === true ? 'bad' : verdict === false ? 'clear' : 'unknown';
  const transitions = withReading(earlier, { signal }, observation, false);
  if (typeof verdict === 'object') return { transitions, foundBy, error: verdict.error };
  return transitions.length > 0 ? { transitions, foundBy: verdict ? version : foundBy } : undefined;
}

/** Evaluates the custom rules of one kind on a whole object, which only a watcher or a scan has. */
export function verdictRecorder(kind: WatchedKind, customRules: CustomCheck[]): VerdictRecorder | undefined {
  const checks = customRules.filter((each) => each.kind === kind);
  if (checks.length === 0) return undefined;
  const allClear = { versions: checks.map(({ version }) => version).join(' ') };
  const { apiVersion } = KINDS[kind];

  return (fact, object, previous, observation) => {
    // The items in a list of a built-in kind lack these two, while its watch events have them.
    const whole = object.kind === undefined ? { apiVersion, kind, ...object } : object;
    let rules: Verdicts['rules'];
    for (const { name, when, version } of checks) {
      const verdict = when.test(whole);
      const before = previous?.rules?.[name];
      const history = verdict === false && !before ? undefined : historyAfter(before, verdict, version, observation);
      if (history) (rules ??= {})[name] = history;
    }
    (fact.history ??= {}).verdicts = rules ? { ...allClear, rules } : allClear;
    // An owned workload's fact has no labels, which a rule's `match` and the routes need.
    if (rules) fact.labels ??= textMap(fields(object.metadata).labels);
  };
}
