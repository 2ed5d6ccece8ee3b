import * as cel from '@marcbachmann/cel-js';
import { expect, test } from 'vitest';
import { loopsUntil } from '../../../src/kinds/application/self-heal.ts';
import { withPastHistory } from '../../../src/kinds/future-history.ts';
import { createTracker } from '../../../src/kinds/tracker.ts';
import { expressionCompiler } from '../../../src/rules/custom/expression.ts';
import { application } from '../../support/objects.ts';
import { HOUR, MINUTE, START } from '../../support/timeline.ts';

const FAST = START + 5 * HOUR;

/** The fact of an Application that changed while the watcher's clock ran fast. */
function recordedFast(status: object, customRules: any[] = []) {
  const tracker = createTracker('prod', 'Application', undefined, customRules);
  const app = application('shop', { reconciledAt: START });
  tracker.saw(app, { now: START - HOUR, watched: false });
  return tracker.saw({ ...app, status: { ...app.status, ...status } }, { now: FAST, watched: true })[0].fact!;
}

test("a custom rule's timer starts again once a fast clock is corrected", () => {
  const when = expressionCompiler(cel)('has(object.status.summary)');
  const fact = recordedFast({ summary: {} }, [{ name: 'Mine', kind: 'Application', when, version: '1' }]);
  expect(withPastHistory(fact, FAST)).toBe(fact);
  expect(withPastHistory(fact, START).history?.verdicts).toEqual({
    versions: '1',
    rules: { Mine: { transitions: [[START, 'bad', 'seen']], foundBy: '1' } },
  });
});

test('a self-heal loop does not last longer by as much as the clock was fast', () => {
  const fact = recordedFast({
    operationState: { phase: 'Succeeded', operation: { sync: { autoHealAttemptsCount: 5 } } },
  });
  expect(withPastHistory(fact, FAST)).toBe(fact);
  expect(loopsUntil(withPastHistory(fact, START).history?.heals)).toBe(START + 30 * MINUTE);
});
