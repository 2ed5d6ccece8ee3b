import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listOrder } from '../../../src/app/issue-list.ts';
import { issuesOf, liveInOrder } from '../../../src/app/issue-order.ts';
import { createIssueIndex, setIssue } from '../../../src/engine/issue-index.ts';
import { SEVERITIES } from '../../../src/model/issue.ts';

function issueWith(key, fields = {}): any {
  return { key, id: `${key}@1`, scope: key, causeKeys: [], state: 'open', severity: 'info', firstSeen: 0, ...fields };
}

test('after any changes the kept order is that of a fresh sort, and earlier answers stay as they were', () => {
  const fields = fc.record({
    severity: fc.constantFrom(...SEVERITIES),
    state: fc.constantFrom('pending', 'open'),
    firstSeen: fc.nat(2),
  });
  const change = fc.tuple(fc.nat(12).map(String), fc.option(fields));
  fc.assert(
    fc.property(fc.array(fc.array(change, { maxLength: 20 }), { minLength: 3 }), (rounds) => {
      const index = createIssueIndex();
      const answers = rounds.map((changes) => {
        for (const [key, to] of changes) setIssue(index, key, to ? issueWith(key, to) : undefined);
        return [liveInOrder(index), [...index.byKey.values()].sort(listOrder)] as const;
      });
      for (const [kept, fresh] of answers) expect(issuesOf(kept)).toEqual(fresh);
    }),
    { seed: 1 },
  );
});

test('a flood of changes between two questions is not remembered, and is all in the next answer', () => {
  const index = createIssueIndex();
  liveInOrder(index);
  for (let serial = 0; serial < 2000; serial++) setIssue(index, `k${serial}`, issueWith(`k${serial}`));
  expect(index.replaced).toBeUndefined();
  expect(issuesOf(liveInOrder(index))).toEqual([...index.byKey.values()].sort(listOrder));
});
