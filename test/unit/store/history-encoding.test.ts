import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeRow, encodeRow, rowDecoder } from '../../../src/store/history-encoding.ts';
import { endedIssue } from '../../support/history.ts';
import { START } from '../../support/timeline.ts';

const text = fc.string({
  unit: fc.constantFrom('a', 'é', ',', ']', '[', ' ', '"', '\\', '\n', '\u2028'),
  maxLength: 3,
});
const usualText = fc.oneof(
  { arbitrary: fc.constantFrom('', 'shop', 'a,b'), weight: 8 },
  { arbitrary: text, weight: 1 },
);
const time = fc.oneof(fc.integer({ min: START - 9999, max: START + 9999 }), fc.constantFrom(0, START, START + 0.5));
const optional = (value) => fc.option(value, { nil: undefined });

const rows = fc
  .record({
    subject: fc.record({ cluster: usualText, kind: usualText, namespace: usualText, name: usualText }),
    routingLabels: fc.record({
      team: optional(usualText),
      project: optional(usualText),
      labels: optional(fc.dictionary(text, text, { noNullPrototype: true })),
    }),
    severity: fc.constantFrom('info', 'warning', 'critical'),
    resolution: fc.constantFrom('recovered', 'deleted'),
    coveredBy: optional(fc.constant('cause')),
    ack: optional(fc.record({ by: fc.constant('dana'), at: time })),
    firstSeen: time,
    openedAt: time,
    clearSince: optional(time),
  })
  .map((fields) => encodeRow(endedIssue('shop', START, fields)));

function outcomeOf(decode) {
  try {
    return decode();
  } catch {
    return 'corrupt';
  }
}

test.each([true, false])('a report reads any row as the plain parse does, with labels: %s', (withLabels) => {
  const decode = rowDecoder(withLabels);
  fc.assert(
    fc.property(rows, (row) => {
      expect(decode(row)).toEqual(decodeRow(row, withLabels));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a row with any one character lost or changed is corrupt to both, or the same to both', () => {
  const row = encodeRow(endedIssue('shop', START));
  const decode = rowDecoder(true);
  for (let at = 0; at < row.length; at++) {
    for (const put of ['', '"', '9', ',', '\n']) {
      const damaged = row.slice(0, at) + put + row.slice(at + 1);
      expect(
        outcomeOf(() => decode(damaged)),
        damaged,
      ).toEqual(outcomeOf(() => decodeRow(damaged, true)));
    }
  }
});
