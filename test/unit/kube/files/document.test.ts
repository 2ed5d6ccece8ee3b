import { expect, test } from 'vitest';
import { parseJson } from '../../../../src/kube/files/json.ts';
import { parseYaml } from '../../../../src/kube/files/yaml.ts';

test('a file is read past a broken document, but not past a thousand', () => {
  expect(parseYaml('a: [\n---\nb: 1\n')).toMatchObject([{ problem: expect.any(String) }, { line: 2, data: { b: 1 } }]);
  const documents = parseJson(`{"a":1}\n${'{"a"\n'.repeat(2000)}`);
  expect(documents).toHaveLength(1002);
  expect(documents[0]).toEqual({ line: 1, data: { a: 1 } });
  expect(documents.at(-1)).toEqual({ line: 1002, problem: expect.stringContaining('rest of the file is not read') });
});
