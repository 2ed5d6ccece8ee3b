import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfig } from '../../src/config/load.ts';
import { ConfigFile } from '../../src/config/schema.ts';
import { parseJson } from '../../src/kube/files/json.ts';
import { collectObjects } from '../../src/kube/files/objects.ts';
import { parseYaml } from '../../src/kube/files/yaml.ts';
import { copyOf, fieldCases, shapeCases, textCases, type Case, type Effort } from './case.ts';
import { KB, LARGEST_OBJECT, times, YAML_WORDS } from './inputs.ts';
import { CONFIG } from './pipeline.ts';

// A YAML library takes longer than 50 ms over any large file. So a whole file is allowed a time that still fails what is
// not linear, and what our own code does with the parsed data is timed apart.

const LARGEST_CONFIG = 256 * KB;
const FILE_MS = 5000;

const JSON_WORDS = ['{"a":1}\n', '{"a"\n', '\n{', '\n['];
const SAVED = {
  apiVersion: 'v1',
  kind: 'List',
  metadata: { continue: '' },
  items: [{ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a', namespace: 'a' }, spec: {} }],
};

function collect(data: unknown): void {
  collectObjects('file', 'file', data, { objects: [], notChecked: [] });
}

/** Configs of `size` bytes of YAML, as the parser hands them over. */
function largeConfigs(size: number): Record<string, () => unknown> {
  const named = <Entry>(bytes: number, entry: (index: number) => Entry): Record<string, Entry> =>
    Object.fromEntries(times(size / bytes, (index) => [`name-${index}`, entry(index)]));
  const hook = { webhook: { url: 'http://127.0.0.1:1/' } };
  let attempt = 0;
  const parts: Record<string, () => object> = {
    routes: () => ({ routes: times(size / 50, (index) => ({ match: { name: `a${attempt}-${index}*` }, to: 'hook' })) }),
    receivers: () => ({ receivers: { ...CONFIG.receivers, ...named(60, () => hook) } }),
    'routes to misspelt receivers': () => ({
      receivers: named(120, () => hook),
      routes: times(size / 40, (index) => ({ to: `nmae-${index}` })),
    }),
    'unknown keys': () => named(14, () => 'a'),
    'unknown rules': () => ({ rules: named(16, () => ({})) }),
    digests: () => ({ digests: times(size / 50, (index) => ({ to: 'mail', schedule: `${index % 60} 9 * * *` })) }),
  };
  const shapes = Object.entries(parts).map(
    ([shape, part]) => [shape, () => (attempt++, copyOf({ ...CONFIG, ...part() }))] as const,
  );
  return Object.fromEntries(shapes);
}

export function* fileCases(effort: Effort): Generator<Case> {
  const config = join(effort.folder, 'config.yaml');
  const load = (text: string): unknown => {
    writeFileSync(config, text);
    return loadConfig({ config }, {});
  };
  const whole = { words: YAML_WORDS, mostMs: FILE_MS, mixtures: 10 };
  yield* textCases({ ...whole, name: 'whole config file', size: LARGEST_CONFIG, run: load }, effort);
  const check = (data: unknown): unknown => ConfigFile.safeParse(data);
  yield* fieldCases('config keys', CONFIG, check, effort, { size: LARGEST_CONFIG });
  yield* shapeCases('large configs', largeConfigs(Math.min(LARGEST_CONFIG, effort.longest)), check, effort, FILE_MS);

  const saved = { ...whole, size: LARGEST_OBJECT };
  yield* textCases({ ...saved, name: 'whole YAML file', run: parseYaml }, effort);
  yield* textCases({ ...saved, name: 'whole JSON file', words: JSON_WORDS, run: parseJson }, effort);
  yield* fieldCases('saved objects', SAVED, collect, effort, { size: LARGEST_OBJECT });
  const count = Math.min(LARGEST_OBJECT, effort.longest) / 100;
  const lists = {
    objects: () => copyOf(times(count, () => SAVED.items[0])),
    'no objects': () => times(count, () => ({})),
  };
  yield* shapeCases('saved objects', lists, collect, effort);
}
