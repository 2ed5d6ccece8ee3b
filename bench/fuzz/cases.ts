import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDenials } from '../../src/argocd/admission-text.ts';
import { signaturesOf } from '../../src/argocd/error-signature.ts';
import { explained } from '../../src/argocd/error-text.ts';
import { outageIn } from '../../src/argocd/outage-text.ts';
import { errorReader } from '../../src/argocd/read-error.ts';
import { readSubscribers } from '../../src/argocd/subscribers.ts';
import { readWarnings } from '../../src/argocd/warning-text.ts';
import { matcherOf } from '../../src/cli/flags.ts';
import { tableText, wrap } from '../../src/cli/output.ts';
import { loadConfig } from '../../src/config/load.ts';
import { ConfigFile } from '../../src/config/schema.ts';
import { broadPartsOf } from '../../src/diff/breadth.ts';
import { parseJson } from '../../src/kube/files/json.ts';
import { parseYaml } from '../../src/kube/files/yaml.ts';
import { duration, embeddedYaml, fields, time } from '../../src/lib/fields.ts';
import { fitsAny, MAX_GLOB_LENGTH } from '../../src/lib/glob.ts';
import { fitsGoGlob } from '../../src/lib/go-glob.ts';
import { redactor } from '../../src/lib/redact.ts';
import { MAX_CRON_LENGTH } from '../../src/lib/schedule.ts';
import { cron } from '../../src/lib/schema.ts';
import { UserError } from '../../src/lib/user-error.ts';
import type { WatchedKind } from '../../src/model/facts.ts';
import { parseClick } from '../../src/server/slack/parse-click.ts';
import { exampleIssue } from '../../src/views/example-issue.ts';
import { COMMON_UNITS, randomInputs, repeated, wordsIn, type Input } from './inputs.ts';
import { NOW, pathsIn, SAMPLES, withValueAt } from './objects.ts';
import { CONFIG, RENDERERS, runPipeline } from './pipeline.ts';

export type Case = { target: string; shape: string; run(): void };

/** `longest` caps every text. `share` is how much of the full set of inputs to try. `folder` is for scratch files. */
export type Effort = { seed: number; longest: number; share: number; folder: string };

/** `size` is the longest text to try. `words` are those that its patterns look for. */
type Target = { name: string; size: number; words: string[]; run: (text: string) => unknown };

const KB = 1024;
/** Values have no limit, as an error can be shown only once all of them have been looked for in it. */
const VALUES_SIZE = 16 * KB;
const APPLICATION = fields(SAMPLES.get('Application'));
const DENIED = 'admission webhook "validate.example.com" denied the request: ';
const GLOB_WORDS = '* ** *a ? [a-z] [!a] {a,b} {a, } !( !(a) +( *(a|b) @( ) | \\ / **/ ! .'.split(' ');
const YAML_WORDS = [
  '- ',
  ': ',
  '? ',
  '&a ',
  '*a',
  ', ',
  '<<: ',
  '---\n',
  '|\n',
  '#',
  '%',
  '\u00A0',
  '- a\n',
  'a: b\n',
  ']',
  '}',
];
const CRON_WORDS = ['* ', '*/1', '1-5', ',', '0 0 31 2 *', '0 0 29 2 1#5', 'L', '#', '@daily', '59 '];
const WRONG_TYPES: unknown[] = [
  null,
  true,
  -1,
  1e308,
  '',
  [],
  [null],
  [[]],
  {},
  { toString: 1 },
  '999999999d',
  '+275760-09-13T00:00:00Z',
];

/** These kinds share their code with another. */
const SAME_CODE: WatchedKind[] = ['StatefulSet', 'DaemonSet', 'CronJob', 'OCIRepository', 'HelmRepository', 'Bucket'];

function targetsIn(folder: string): Target[] {
  const errors = wordsIn('argocd/quoted-values.ts', 'argocd/tool-output.ts', 'argocd/scrub.ts', 'argocd/value-mask.ts');
  const causes = wordsIn(
    'argocd/error-text.ts',
    'argocd/error-signature.ts',
    'argocd/kustomize-text.ts',
    'argocd/error-class.ts',
  );
  const admission = wordsIn('argocd/admission-text.ts', 'argocd/policy-text.ts', 'argocd/warning-text.ts');
  const target = (name: string, size: number, words: string[], run: Target['run']): Target => ({
    name,
    size,
    words,
    run,
  });
  const name = 'a'.repeat(253);
  const issue = exampleIssue(NOW);
  const config = loadConfig({}, {});
  return [
    target(
      'error text',
      64 * KB,
      [...errors, 'x7Kq2 ', 'op: add ', 'a://', 'key "', 'RUNTIME ERROR: a <std> <std>  '],
      (text) => errorReader(APPLICATION)(text),
    ),
    target('tool output', 64 * KB, wordsIn('argocd/tool-output.ts'), (text) =>
      errorReader(APPLICATION, 'withheld')(`\`helm template .\` failed exit status 1: ${text}`),
    ),
    target('causes and signatures', 4 * KB, causes, (text) => [explained(text), signaturesOf(text, APPLICATION)]),
    target('outages', 64 * KB, wordsIn('argocd/outage-text.ts'), (text) =>
      outageIn(text, ['https://git.example.com'], 'east'),
    ),
    target('Helm values', VALUES_SIZE, wordsIn('argocd/supplied-values.ts'), (values) =>
      errorReader({ spec: { source: { helm: { values } } } })(values.slice(0, KB)),
    ),
    target('admission text', 64 * KB, admission, (text) => [parseDenials(text), errorReader({})(DENIED + text)]),
    target('warning text', 4 * KB, admission, (text) => readWarnings([text], {}, APPLICATION)),
    target('subscriptions', 8 * KB, YAML_WORDS, (text) =>
      readSubscribers({ 'notifications.argoproj.io/subscriptions': text }),
    ),
    target('YAML in argocd-cm', 64 * KB, YAML_WORDS, embeddedYaml),
    target('saved files', 4 * KB, YAML_WORDS, (text) => [parseYaml(text), parseJson(text)]),
    target('durations and times', 64 * KB, ['1h', '1.', 'ms', '2026-', 'T09:'], (text) => [duration(text), time(text)]),
    target('cron', MAX_CRON_LENGTH, CRON_WORDS, (text) => cron.safeParse(text)),
    target('globs', MAX_GLOB_LENGTH, GLOB_WORDS, (text) => fitsAny([text], name)),
    target("Argo CD's globs", KB, GLOB_WORDS, (text) => fitsGoGlob(text, name)),
    target('matchers', 64 * KB, ['name=', 'labels.', 'reason=', '='], (text) => matcherOf([text], config)),
    target('ignore rules', 64 * KB, wordsIn('diff/breadth.ts'), (text) =>
      broadPartsOf({ group: '', kind: '*', pointers: [text], jq: [text], managers: [text], from: 'Application' }),
    ),
    target('config file', 2 * KB, YAML_WORDS, (text) => {
      writeFileSync(join(folder, 'config.yaml'), text);
      return loadConfig({ config: join(folder, 'config.yaml') }, {});
    }),
    target('redaction', 64 * KB, ['://', 'xoxb-', 'secret'], redactor(['secret'])),
    target('Slack clicks', 64 * KB, ['4h ', '999d '], (value) =>
      parseClick({ type: 'block_actions', user: { id: value }, actions: [{ action_id: 'snooze', value }] }),
    ),
    target('tables', 64 * KB, [], (text) => [
      wrap(text, 80),
      tableText([
        ['A', 'B'],
        [text, text],
        ['a', 'b'],
      ]),
    ]),
    ...Object.entries(RENDERERS).map(([medium, render]) =>
      target(`rendering for ${medium}`, 64 * KB, ['<!here>', '```', '](', 'https://'], (text) =>
        render({
          ...issue,
          reason: text,
          description: { what: text, why: text, action: text, details: [text] },
        }),
      ),
    ),
  ];
}

/** A UserError is a refusal that says why, which is a right answer to bad input. */
function caseOf(target: string, shape: string, run: () => unknown): Case {
  return {
    target,
    shape,
    run() {
      try {
        run();
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    },
  };
}

/** An even part of the items, which the seed chooses. */
function shareOf<Item>(items: Item[], { share, seed }: Effort): Item[] {
  return items.filter((_, index) => (index + seed) % Math.round(1 / share) === 0);
}

function* textCases({ name, size, words, run }: Target, effort: Effort): Generator<Case> {
  const longest = Math.min(size, effort.longest);
  const inputs: Input[] = [
    ...shareOf([...COMMON_UNITS, ...words], effort).map((unit) => repeated(unit, longest)),
    ...randomInputs(words, longest, Math.ceil((100 + words.length) * effort.share), effort.seed),
  ];
  for (const { text, shape } of inputs) yield caseOf(name, shape, () => run(text));
}

/** Each value of `sample` in turn becomes a value of another type, and a long text if it is a text. */
function* fieldCases(
  name: string,
  sample: unknown,
  run: (changed: unknown) => unknown,
  effort: Effort,
): Generator<Case> {
  const longest = Math.min(64 * KB, effort.longest);
  const texts = [
    ...COMMON_UNITS.map((unit) => repeated(unit, longest)),
    { text: `${'a'.repeat(longest)}Error`, shape: 'a long name' },
  ];
  const others = WRONG_TYPES.map((value) => ({ text: value, shape: JSON.stringify(value) }));
  const changes = pathsIn(sample).flatMap((path) => {
    const isText =
      typeof path.reduce<unknown>((value, key) => (value as Record<string, unknown>)[key], sample) === 'string';
    const most = path.includes('helm') || path.includes('kustomize') ? VALUES_SIZE : Infinity;
    const long = isText ? texts.map(({ text, shape }) => ({ text: text.slice(0, most), shape })) : [];
    return [...others, ...long].map((input) => ({ path, ...input }));
  });
  for (const { path, text, shape } of shareOf(changes, effort))
    yield caseOf(name, `${path.join('.')}: ${shape}`, () => run(withValueAt(sample, path, text)));
}

export function* allCases(effort: Effort): Generator<Case> {
  for (const target of targetsIn(effort.folder)) yield* textCases(target, effort);
  yield* fieldCases('config keys', CONFIG, (config) => ConfigFile.safeParse(config), effort);
  for (const [kind, sample] of SAMPLES) {
    if (!SAME_CODE.includes(kind)) yield* fieldCases(kind, sample, (object) => runPipeline(kind, object), effort);
  }
}
