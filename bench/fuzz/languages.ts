import * as cel from '@marcbachmann/cel-js';
import { LinksSchema, TemplatesSchema } from '../../src/config/templates.ts';
import type { Expression } from '../../src/model/custom-rule.ts';
import { expressionCompiler } from '../../src/rules/custom/expression.ts';
import { customOf } from '../../src/views/custom.ts';
import { exampleIssue } from '../../src/views/example-issue.ts';
import { fieldCases, shapeCases, textCases, type Case, type Effort } from './case.ts';
import { KB, LARGEST_OBJECT, times } from './inputs.ts';
import { NOW, SAMPLES } from './objects.ts';

// What users write in CEL and Liquid: first the text itself, then costly programs on large data.

const LONGEST_EXPRESSION = 4096;
const LONGEST_TEMPLATE = 4000;
/** A template is stopped after 100 ms, and tried up to three times if the machine held it back. */
const TEMPLATE_MS = 200;

const CEL_WORDS = [
  'object',
  '.a',
  '.?a',
  '[0]',
  ' && ',
  ' || ',
  ' + ',
  '!',
  '-',
  ')',
  ']',
  "'a'",
  ' ? ',
  ' : ',
  '.all(x, ',
  'has(',
  ".matches('",
  'a{99}',
  '(a|b)*',
  "')",
  'true && ',
  'object.spec.a == 1 || ',
];
const LIQUID_WORDS = [
  '{{',
  '}}',
  '{%',
  '%}',
  '{{ issue.key }}',
  ' | upcase',
  '{% if issue %}',
  '{% endif %}',
  '{% raw %}',
  '{% comment %}',
  '{% assign a = 1 %}',
  'issue',
  '[0]',
  '(1..',
  ' and ',
];

const EXPRESSIONS = [
  'object.spec.items.all(a, a.name != "")',
  'object.spec.items.all(a, object.spec.items.all(b, a != b || true))',
  'object.spec.items.exists(a, a.missing == 1)',
  'object.spec.items.exists(a, int(a.name) == 1)',
  'object.spec.items.exists(a, a.name / 2 == 1)',
  'object.spec.items.exists(a, a in object.spec.items && false)',
  'object.spec.items.map(a, object.spec.items).size() > 0',
  'object.spec.items.map(a, a.name).join(object.spec.text) == ""',
  'object.spec.items.filter(a, a.name.matches("^(a+)+$")).size() > 0',
  'object.spec.items.exists(a, "a".matches(a.name))',
  'object.spec.items.exists(a, timestamp("2026-03-02T09:00:00Z").getHours("Europe/Berlin") == 1)',
  'object.spec.items.exists(a, timestamp(a.name) > timestamp(0))',
  'object.spec.items.exists(a, duration(a.name) > duration("1s"))',
  'object.spec.items.exists(a, object.spec.labels.size() == 0)',
  'object.spec.labels.all(a, object.spec.labels[a] != "")',
  'object.spec.items == object.spec.items',
  'object.spec.text.matches("(a|b)*a(a|b){20}c")',
  'object.spec.text.matches("(.*a){50}c")',
  'object.spec.text.contains(object.spec.text + "b")',
  'object.spec.text.split("").all(a, a != "")',
  'object.spec.text.upperAscii().lowerAscii().size() > 0',
  'duration(object.spec.text) > duration("1s")',
  'bytes(object.spec.text).size() > 0',
];

const TEMPLATES = [
  '{{ issue.action }}'.repeat(220),
  '{{ issue }}'.repeat(360),
  '{{ issue.action | upcase | downcase | truncate: 9 }}'.repeat(75),
  '{{ issue | json }}'.repeat(220),
  '{% for a in (1..100000) %}{% for b in (1..100000) %}a{% endfor %}{% endfor %}',
  '{% assign all = issue.action | split: "" %}{% for a in all %}{% for b in all %}{% endfor %}{% endfor %}',
  '{% capture a %}a{% endcapture %}{% for b in (1..99) %}{% capture a %}{{ a }}{{ a }}{% endcapture %}{% endfor %}',
  '{{ issue.action | replace: "a", issue.action }}',
  '{{ issue.action | strip_html | split: "" | uniq | sort | join }}',
];

function* celCases(effort: Effort): Generator<Case> {
  const compile = expressionCompiler(cel);
  const sample = SAMPLES.get('Application')!;
  const compileAndTest = (source: string): unknown => {
    const expression = compile(source);
    return 'test' in expression && expression.test(sample);
  };
  yield* textCases({ name: 'CEL text', size: LONGEST_EXPRESSION, words: CEL_WORDS, run: compileAndTest }, effort);
  const valid = {
    'many terms': times(80, (index) => `object.spec.a == ${index}`).join(' || '),
    'deep brackets': `${'('.repeat(60)}true${')'.repeat(60)}`,
    'a long chain': `object.spec${'.a'.repeat(55)} == 1`,
    'a large pattern': 'object.kind.matches("(a|b){600}")',
    'many patterns': times(90, (index) => `object.kind.matches("[a-z]{600}${index}")`).join(' || '),
  };
  const sources = Object.entries(valid).map(([shape, source]) => [shape, () => source] as const);
  yield* shapeCases('CEL text', Object.fromEntries(sources), compileAndTest, effort);

  const compiled = (source: string): Expression => {
    const expression = compile(source);
    if ('mistake' in expression) throw new Error(`${source} ${expression.mistake}`);
    return expression;
  };
  // The step limit ends the work on a large object early, so smaller ones can take longer.
  for (const size of [LARGEST_OBJECT, 256 * KB, 64 * KB, 4 * KB].map((each) => Math.min(each, effort.longest))) {
    let object: object | undefined;
    const make = (): object => ({
      items: times(size / 20, (index) => ({ name: `a${index}` })),
      labels: Object.fromEntries(times(size / 20, (index) => [`a${index}`, 'b'])),
      text: times(size, (index) => (((index * index) % 7919) & 4 ? 'a' : 'b')).join(''),
    });
    const shapes = EXPRESSIONS.map(
      (source) => [`${size} bytes: ${source}`, () => [compiled(source), (object ??= make())] as const] as const,
    );
    yield* shapeCases(
      'CEL rules',
      Object.fromEntries(shapes),
      ([expression, input]) => expression.test({ spec: input }),
      effort,
    );
  }
  const usual = compiled(
    'object.status.resources.exists(a, a.kind.matches("^D") && a.health.status != "Healthy") && object.spec.source.path + "" != ""',
  );
  yield* fieldCases(
    'CEL rules',
    {
      spec: { source: { path: 'shop' } },
      status: { resources: [{ kind: 'Deployment', health: { status: 'Degraded' } }] },
    },
    (object) => usual.test(object),
    effort,
  );
}

function* liquidCases(effort: Effort): Generator<Case> {
  const example = exampleIssue(NOW);
  const settingsOf = (source: string): Parameters<typeof customOf>[2] => ({
    argocd: {},
    templates: TemplatesSchema.safeParse({ own: { body: source } }).data,
    links: LinksSchema.safeParse([{ text: 'a', url: `https://a.example.com/${source}`.slice(0, LONGEST_TEMPLATE) }])
      .data,
  });
  const parse = (source: string): unknown => TemplatesSchema.safeParse({ own: { body: source } });
  yield* textCases({ name: 'Liquid text', size: LONGEST_TEMPLATE, words: LIQUID_WORDS, run: parse }, effort);

  const why = 'a<'.repeat(Math.min(32 * KB, effort.longest));
  const issue = { ...example, description: { ...example.description, action: why } };
  const shapes = TEMPLATES.flatMap((source) =>
    (['templates', 'links'] as const).map((part) => {
      const make = (): Parameters<typeof customOf>[2] => {
        const parsed = settingsOf(source)[part];
        if (!parsed) throw new Error('the template is refused');
        return { argocd: {}, [part]: parsed };
      };
      return [`${part}: ${source.slice(0, 120)}`, make] as const;
    }),
  );
  yield* shapeCases(
    'costly templates',
    Object.fromEntries(shapes),
    (settings) => customOf(issue, NOW, settings, 'own'),
    effort,
    TEMPLATE_MS,
  );

  const usual = settingsOf('{{ issue.reason }} {% if issue.action %}{{ issue.action | truncate: 200 }}{% endif %}');
  if (!usual.templates || !usual.links) throw new Error('the usual template is refused');
  const render = (text: string): unknown =>
    customOf({ ...example, reason: text, description: { what: text, why: text, action: text } }, NOW, usual, 'own');
  yield* textCases({ name: 'text in templates', size: 64 * KB, words: LIQUID_WORDS, run: render }, effort);
}

export function* languageCases(effort: Effort): Generator<Case> {
  yield* celCases(effort);
  yield* liquidCases(effort);
}
