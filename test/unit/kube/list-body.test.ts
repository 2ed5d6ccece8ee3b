import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsedItems, readListBody } from '../../../src/kube/list-body.ts';

async function partsOf(json: string, chunkSize = 2 ** 16) {
  const bytes = Buffer.from(json);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, index) =>
    bytes.subarray(index * chunkSize, (index + 1) * chunkSize),
  );
  const { outline, cuts }: any = await readListBody(Readable.from(chunks));
  return outline && [...parsedItems(outline.items, cuts)];
}

test('a list gives the items that parsing it whole would, wherever its reads end', async () => {
  const tricky = fc.string({ unit: fc.constantFrom('"', '\\', '{', '}', '[', ']', ',', '日') });
  const item = fc.oneof(fc.jsonValue({ maxDepth: 3 }), fc.dictionary(tricky, tricky), fc.constant({ cut: 0 }));
  await fc.assert(
    fc.asyncProperty(fc.array(item), fc.integer({ min: 1, max: 40 }), fc.nat(1), async (items, chunkSize, indent) => {
      const json = JSON.stringify({ before: { nested: {} }, items, metadata: { continue: '"}]' } }, null, indent);
      expect((await partsOf(json, chunkSize)).flat()).toEqual(JSON.parse(json).items);
    }),
    { seed: 17, numRuns: 100 },
  );
});

test('a page of large objects is parsed a few at a time', async () => {
  const items = Array.from({ length: 7 }, () => ({ text: 'x'.repeat(100_000) }));
  expect((await partsOf(JSON.stringify({ items }))).map(({ length }) => length)).toEqual([3, 3, 1]);
});

test('a list that is cut short is none, and a broken item is refused without being quoted', async () => {
  expect([await partsOf('{"items":[{"a":1}'), await partsOf('{"items":[{"a":')]).toEqual([undefined, undefined]);
  await expect(partsOf('{"items":[{"password":hunter2}]}')).rejects.toThrow(/^the answer is not a Kubernetes list$/);
});
