import { items } from '../../lib/fields.ts';
import { isTrigger, type Trigger } from '../../model/triggers.ts';
import { listed, shown, type Notes } from './notes.ts';
import { keyReader, scalar } from './values.ts';

// A trigger is known by what its `when` tests, since users edit the stock ones and give them other names.

/** `isExact` is false if the condition has a part that the triggers do not stand for. */
type Reading = { triggers: Trigger[]; isExact: boolean };

const MAX_LENGTH = 4000;
const MAX_DEPTH = 8;
const MOST_WAYS = 64;

const PHASE = 'app.status.operationState.phase';
const HEALTH = 'app.status.health.status';
const SYNC = 'app.status.sync.status';

/** Of several tests that must all pass, the first here counts: "it synced, and is Degraded" is about the problem. */
const BY_TEST = new Map<string, Trigger>([
  ['app.metadata.deletionTimestamp!=nil', 'on-deleted'],
  [`${PHASE}==Failed`, 'on-sync-failed'],
  [`${PHASE}==Error`, 'on-sync-failed'],
  [`${HEALTH}==Degraded`, 'on-health-degraded'],
  [`${SYNC}==Unknown`, 'on-sync-status-unknown'],
  [`${SYNC}==OutOfSync`, 'on-out-of-sync'],
  [`${PHASE}==Running`, 'on-sync-running'],
  [`${PHASE}==Succeeded`, 'on-sync-succeeded'],
  ['true', 'on-created'],
]);
/** Good news that no trigger tests by itself, and the trigger that tells most of it. */
const NEAREST = new Map<string, Trigger>([
  [`${HEALTH}==Healthy`, 'on-deployed'],
  [`${SYNC}==Synced`, 'on-sync-succeeded'],
]);
/** What "anything but good" leaves. */
const OTHERWISE = new Map([
  [`${HEALTH}!='Healthy'`, `${HEALTH}==['Degraded','Missing','Progressing','Suspended','Unknown']`],
  [`${SYNC}!='Synced'`, `${SYNC}==['OutOfSync','Unknown']`],
]);
/** All of these hold of a deployment that is healthy. */
const DEPLOYED = [`${HEALTH}==Healthy`, `${PHASE}==Succeeded`, `${SYNC}==Synced`, `${SYNC}!='OutOfSync'`];

/** What the catalog's versions have added to the same triggers: a guard against nil, and that the health is new. */
const CHANGED = 'time.Parse(app.status.health.lastTransitionTime)';
const [STARTED, FINISHED] = ['started', 'finished'].map((at) => `time.Parse(app.status.operationState.${at}At)`);
const STOCK_GUARDS = [
  'app.status.operationState!=nil',
  `!${CHANGED}.Before(${FINISHED})`,
  `!${CHANGED}.Add(1*time.Minute).Before(${FINISHED})`,
  `(!${CHANGED}.Add(1*time.Minute).Before(${FINISHED})||${CHANGED}.Before(${STARTED}))`,
];
const STOCK_ONCE_PER = [
  'app.metadata.name',
  'app.status.sync.revision',
  'app.status.operationState.syncResult.revision',
];

/** One spelling, with no spaces. */
function normalised(expression: string): string {
  return expression
    .replace(/\s+/g, ' ')
    .replace(/(?<=[ )])and(?=[ (])/g, '&&')
    .replace(/(?<=[ )])or(?=[ (])/g, '||')
    .replace(/ in ?\[/g, '==[')
    .replaceAll('?.', '.')
    .replaceAll('"', "'")
    .replaceAll(' ', '');
}

/** Splits at an operator that is outside all brackets and quotes. */
function operands(expression: string, operator: '&&' | '||'): string[] {
  const parts = [''];
  let depth = 0;
  for (const [token] of expression.matchAll(/'[^']*'|&&|\|\||./gs)) {
    depth += Number(token === '(') - Number(token === ')');
    if (token === operator && depth === 0) parts.push('');
    else parts[parts.length - 1] += token;
  }
  return parts;
}

/** The tests of which one must hold: `x==['A','B']` gives `x==A` and `x==B`. */
function alternatives(test: string): string[] {
  const [, field, values] = /^([\w.]+)==('\w+'|\[[\w',]+\])$/.exec(OTHERWISE.get(test) ?? test) ?? [];
  return values?.match(/\w+/g)?.map((value) => `${field}==${value}`) ?? [test];
}

function anyOf(readings: Reading[]): Reading {
  return {
    triggers: [...new Set(readings.flatMap(({ triggers }) => triggers))],
    isExact: readings.every(({ isExact }) => isExact),
  };
}

/** The ways in which a condition can hold, each as the tests that must all pass. One with too many stays one test. */
function waysOf(expression: string, depth = 0): string[][] {
  return operands(expression, '||').flatMap((all) => {
    let ways: string[][] = [[]];
    for (const test of operands(all, '&&').filter((each) => !STOCK_GUARDS.includes(each))) {
      const isGroup = /^\(.*\)$/s.test(test) && depth < MAX_DEPTH;
      const options = isGroup ? waysOf(test.slice(1, -1), depth + 1) : alternatives(test).map((each) => [each]);
      if (ways.length * options.length > MOST_WAYS) return [[all]];
      ways = ways.flatMap((way) => options.map((option) => [...way, ...option]));
    }
    return ways;
  });
}

function readWay(tests: string[]): Reading {
  if (tests.includes('false')) return { triggers: [], isExact: true };
  const main = [...BY_TEST, ...NEAREST].find(([test]) => tests.includes(test));
  const good = tests.filter((test) => DEPLOYED.includes(test));
  if (good.includes(`${HEALTH}==Healthy`) && good.length > 1 && good.includes(main?.[0] ?? ''))
    return { triggers: ['on-deployed'], isExact: good.length === tests.length };
  const isExact = tests.length === 1 && BY_TEST.has(tests[0] ?? '');
  // `true` with any other test is not about a new Application.
  return { triggers: main && (isExact || main[0] !== 'true') ? [main[1]] : [], isExact };
}

/** Whether it makes the tests of the stock trigger of that name, and no others. */
function isStock(name: string, whens: string[]): boolean {
  const stock =
    name === 'on-deployed' ? DEPLOYED.slice(0, 2) : [...BY_TEST.keys()].filter((test) => BY_TEST.get(test) === name);
  const tests = whens.flatMap((when) => operands(when, '&&')).filter((test) => !STOCK_GUARDS.includes(test));
  return name !== 'on-out-of-sync' && tests.flatMap(alternatives).sort().join() === stock.sort().join();
}

/** Which of our triggers a `trigger.NAME` stands for. Its text is never printed, as it may compare with a secret. */
export function readTrigger(name: string, conditions: unknown, notes: Notes): Trigger[] {
  const key = shown(`trigger.${name}`);
  const whens = items(conditions).map((condition): string => {
    const { take, rest } = keyReader(condition);
    const [when = '', oncePer] = ['when', 'oncePer', 'send', 'description'].map((each) => scalar(take(each)));
    if (oncePer && !STOCK_ONCE_PER.includes(normalised(oncePer)))
      notes.dropped.add(
        `The oncePer of ${key}: Driftbell tells each deployment once, and each issue once. Nothing is needed.`,
      );
    if (rest().length > 0)
      notes.dropped.add(`${listed(rest())} in ${key}: Argo CD does not read that either. Check the spelling.`);
    return when.length > MAX_LENGTH ? '' : normalised(when);
  });
  const { triggers, isExact } = anyOf(whens.flatMap((when) => waysOf(when)).map(readWay));
  const what = `${key} is ${isTrigger(name) && name !== 'on-out-of-sync' ? 'edited' : 'your own'}`;
  const taken = triggers.join(' and ');
  if (triggers.length === 0 && isExact) notes.changed.add(`${what}. It never fires, so nothing is sent for it.`);
  else if (triggers.length === 0)
    notes.dropped.add(
      `${what}, and no trigger of Driftbell's matches its condition, so its subscribers get nothing for it. Route the rule that finds that state (docs/rules.md), or write one in CEL under customRules (docs/custom-rules.md).`,
    );
  else if (!isExact)
    notes.dropped.add(
      `${what}, and only a part of its condition is carried over, as ${taken}. To narrow that, add a match to its routes. For any other state that it tests, route the rule that finds it (docs/rules.md), or add one under customRules.`,
    );
  else if (!isStock(name, whens)) notes.changed.add(`${what}. By its condition, it is carried over as ${taken}.`);
  return triggers;
}
