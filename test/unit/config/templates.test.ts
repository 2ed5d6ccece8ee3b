import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { removeScratch, scratchFolder } from '../../../scripts/rig/scratch.ts';
import { previewTemplate, templateWarnings } from '../../../src/app/preview.ts';
import { alertsOf, raisedFor } from '../../../src/channels/alertmanager/alerts.ts';
import { renderIssue as mailIssue } from '../../../src/channels/email/render.ts';
import { renderIssue as slackIssue } from '../../../src/channels/slack/render-issue.ts';
import { loadConfig } from '../../../src/config/load.ts';
import { customOf } from '../../../src/views/custom.ts';
import { exampleIssue, resolvedExample } from '../../../src/views/example-issue.ts';
import { NOW, sampleIssue } from '../../support/channel-samples.ts';
import { buttonsOf, textObjects, textOf } from '../../support/fake-slack/message.ts';
import { contentError } from '../../support/fake-slack/validate.ts';

const folder = scratchFolder('templates');
afterAll(() => removeScratch(folder));
const file = join(folder, 'driftbell.yaml');

function load(content) {
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  return loadConfig({ config: file }, {});
}

const rendered = (template, issue = exampleIssue(NOW)) =>
  customOf(issue, NOW, load({ templates: { t: template } }), 't')!;
const linked = (url, issue = exampleIssue(NOW)) => customOf(issue, NOW, load({ links: [{ text: 'x', url }] }))!;
const labelled = (note) => sampleIssue({ routingLabels: { labels: { note } } });

describe('the examples in docs/templates.md', () => {
  const [links, templates] = [...readFileSync('docs/templates.md', 'utf8').matchAll(/```yaml\n([^`]+)/g)].map(
    ([, yaml]) => yaml,
  );

  test('give three links, and only the runbook for an issue without a destination or a source', () => {
    expect(customOf(exampleIssue(NOW), NOW, load(links))).toEqual({
      links: [
        { text: 'Runbook', url: 'https://wiki.example.com/HealthDegraded' },
        { text: 'Logs of shop', url: 'https://logs.example.com/?namespace=shop' },
        { text: 'Commit', url: 'https://git.example.com/apps/commit/1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d' },
      ],
    });
    expect(customOf(sampleIssue(), NOW, load(links))!.links.map(({ text }) => text)).toEqual(['Runbook']);
  });

  test('give no commit, and no complaint, for a repository that is reached by SSH', () => {
    const source = { repoURL: 'git@git.example.com:apps.git', revision: '1a2b3c4' };
    const { links: given, problem } = customOf({ ...exampleIssue(NOW), source }, NOW, load(links))!;
    expect([given.map(({ text }) => text), problem]).toEqual([['Runbook', 'Logs of shop'], undefined]);
  });

  test('word an issue and its end', () => {
    expect(customOf(exampleIssue(NOW), NOW, load(templates), 'short')).toMatchObject({
      title: 'shop: HealthDegraded',
      body: 'shop has been Degraded for 60m: 2 pods of web are in CrashLoopBackOff\nEnvironment: prod\nSince 11:00. Read the logs of the failing pods.',
    });
    expect(customOf(resolvedExample(NOW), NOW, load(templates), 'short')!.body).toBe(
      'shop had been Degraded for 60m\nEnvironment: prod',
    );
  });

  test('can be previewed with no store', async () => {
    const views = await previewTemplate(load(templates), 'short');
    expect(views.map(({ status, title }) => `${status}: ${title}`)).toEqual([
      'Critical: shop: HealthDegraded',
      'Resolved: shop: HealthDegraded',
    ]);
    await expect(previewTemplate(load(templates), 'shrot')).rejects.toThrow('did you mean "short"?');
  });
});

test.each([
  [
    `templates:\n  t:\n    body: '{{ issue.reson }}'`,
    ':3: templates.t.body: unknown issue field "reson"; did you mean "reason"?',
  ],
  [
    `templates: { t: { title: '{{ issue.subject.nmae }}' } }`,
    'unknown issue.subject field "nmae"; did you mean "name"?',
  ],
  [`templates: { t: { title: '{% if isue.key %}x{% endif %}' } }`, 'unknown variable "isue"; did you mean "issue"?'],
  [`templates: { t: { title: '{{ issue.project.name }}' } }`, 'issue.project is text, and has no field "name"'],
  [`templates: { t: { title: '{{ issue.team.name }}' } }`, 'issue.team is text, and has no field "name"'],
  [`templates: { t: { title: '{{ issue.sources[0].repoUrl }}' } }`, 'did you mean "repoURL"?'],
  [`templates: { t: { title: '{{ issue.links.first.ulr }}' } }`, 'did you mean "url"?'],
  [`templates: { t: { title: '{{ issue.sources.repoURL }}' } }`, 'issue.sources is a list'],
  [`templates: { t: { title: '{{ issue.labels.example.com/tier }}' } }`, 'as issue.labels["a.io/b"]'],
  [`templates: { t: { title: '{% if issue.team && issue.ack %}x{% endif %}' } }`, '"and" and "or" in a condition'],
  [`templates: { t: { title: '{{ issue.key | upcas }}' } }`, 'undefined filter: upcas'],
  [`templates: { t: { body: "x\\n{% if issue.key %}" } }`, 'not closed, in its line 2'],
  [`templates: { t: { body: '{% include "package.json" %}' } }`, 'tag "include" not found'],
  [`templates: { t: { body: '{% liquid render "package.json" %}' } }`, 'tag "render" not found'],
  [`templates: { t: { body: '${'x'.repeat(4001)}' } }`, 'parse length limit exceeded'],
  [`templates: { t: {} }`, 'templates.t: needs a title, a body or both'],
  [`templates:\n  t:\n    title: {{ issue.key }}`, 'put quotes around "{{"'],
  [`templates:\n  t:\n    title: {{ issue.key }} is open`, ':3: not valid YAML; put quotes around a value that starts'],
  [`links: [{ text: a, url: 'wiki.example.com/x' }]`, 'links[0].url: must start with https://'],
  [
    `receivers: { a: { console: {}, template: t } }`,
    'receivers.a.template: the template "t" needs a top-level templates section',
  ],
  [`templates: { short: { title: a } }\nreceivers: { a: { console: {}, template: shrt } }`, 'did you mean "short"?'],
])('a mistake is refused with its place and cause: %#', (yaml, complaint) => {
  expect(() => load(yaml)).toThrow(complaint);
});

test("a template's own variables, lists and any label are no mistake", () => {
  const body =
    '{% assign n = issue.details.size %}{{ n }}{% for d in issue.details %} {{ forloop.index }}:{{ d }}{% endfor %}' +
    '{{ issue.labels["a/b"] }}{{ issue.labels.constructor }}{{ issue.ack.name }}{{ issue.evidence.resources[0].kind }}';
  expect(rendered({ body })).toEqual({ body: '1 1:Deployment shop/web is Degraded', links: [] });
});

test.each([
  ['{{ issue.labels }}', 'env=prod, team=payments'],
  ['{{ issue.destination }}', 'cluster=prod-eu, namespace=shop'],
  ['{{ issue.sources }}', expect.stringMatching(/^repoURL=https:\S+, revision=\w+$/)],
  ['{{ "a b" | split: " " }}', 'a, b'],
  ['{{ issue.affected }} {{ issue.firstSeenExact }}{{ issue.ack }}{{ nil }}{{ empty }}{{ blank }}', '1 true'],
  ['{{ issue.labels | json }}', '{"env":"prod","team":"payments"}'],
])('%s is printed so that a person can read it', (body, printed) => {
  expect(rendered({ body })).toEqual({ body: printed, links: [] });
});

test.each([
  ['{% for i in (1..999999999) %}x{% endfor %}', 'memory alloc limit'],
  [
    '{% assign a = "x" %}{% for i in (1..40) %}{% capture a %}{{a}}{{a}}{% endcapture %}{% endfor %}',
    'memory alloc limit',
  ],
  [`{% for i in (1..100) %}${'x'.repeat(3000)}{% endfor %}`, 'more than 200000 characters'],
  [
    '{% assign a = (1..900) %}{% for i in a %}{% for j in a %}{% for k in a %}{% endfor %}{% endfor %}{% endfor %}',
    '100 ms',
  ],
  [
    '{% assign e = "" | split: "" %}{% assign a = (1..2) %}{% for i in (1..40) %}{% assign a = e | push: a | push: a %}{% endfor %}{{ a }}',
    '100 ms',
  ],
])('a template that runs away gives the standard message, and says so: %#', (body, cause) => {
  const custom = rendered({ title: 'own title', body });
  expect(custom.problem).toMatch(new RegExp(`^Template t failed, so this is the standard message: .*${cause}`));
  const shown = textOf(slackIssue(exampleIssue(NOW), NOW, { buttons: true }, custom));
  expect(shown).toContain('Critical: HealthDegraded · shop');
  expect(shown).toContain(custom.problem);
  expect(templateWarnings(load({ templates: { t: { body } } }))).toEqual([expect.stringContaining(cause)]);
});

test.each([
  ['https://w.example.com/{{ issue.labels.note }}', 'a b/c?d=e&f#g', 'https://w.example.com/a%20b%2Fc%3Fd%3De%26f%23g'],
  ['https://w.example.com/{{ issue.labels.note | url_encode }}', 'a/b', 'https://w.example.com/a%2Fb'],
  ['https://w.example.com/{{ issue.labels.note | raw }}', 'a/b c', 'https://w.example.com/a/b%20c'],
  [
    'https://w.example.com/?u={{ issue.labels.note }}',
    'https://x.example/&a',
    'https://w.example.com/?u=https%3A%2F%2Fx.example%2F%26a',
  ],
  ['https://w.example.com/{{ issue.labels.note }}', '\ud83d', 'https://w.example.com/%EF%BF%BD'],
  ['{{ issue.labels.note }}/x', 'https://x.example/a', 'https://x.example/a/x'],
])('%s keeps a value within its place', (url, note, expected) => {
  expect(linked(url, labelled(note))).toEqual({ links: [{ text: 'x', url: expected }] });
});

test.each([
  ['{{ issue.labels.note | raw }}', 'javascript:alert(1)'],
  ['https://{{ issue.labels.note }}.example.com/', 'other.example/'],
  ['https://{{ issue.labels.note }}/other.example/x', ''],
  ['https://{{ issue.labels.note }}.example.com/', ''],
  ['https://w.example.com/{{ issue.labels.note }}', 'x'.repeat(3000)],
])('%s is left out when it gives no usable address', (url, note) => {
  expect(linked(url, labelled(note))).toEqual({ links: [], problem: expect.stringContaining('links[0] is left out') });
});

test('config check warns of a template that fails only on an ending', () => {
  const body = '{% if issue.resolvedAt %}{{ issue.resolvedAt | date: "%H", "Europe/Berln" }}{% endif %}';
  expect(templateWarnings(load({ templates: { t: { body } } }))).toEqual([expect.stringContaining('Europe/Berln')]);
});

test('a usual link starts no timer, which would cost a thread for each link of each issue', () => {
  const timed = vi.spyOn(Script.prototype, 'runInContext');
  onTestFinished(() => timed.mockRestore());
  const usual = '{% if issue.team %}https://w.example.com/{{ issue.reason | downcase }}{% endif %}';
  expect(linked(usual).links).toEqual([{ text: 'x', url: 'https://w.example.com/healthdegraded' }]);
  expect(timed).not.toHaveBeenCalled();
  linked('https://w.example.com/{{ issue.details | where_exp: "d", "d" }}');
  linked('https://w.example.com/{%-\nfor d in issue.details %}{% endfor %}');
  expect(timed).toHaveBeenCalledTimes(2);
});

test('text from a cluster stays text, even through raw, and the buttons stay', () => {
  const issue = labelled('<!channel> <b>*x*</b>\r\nBcc: a@example.com\x1b[2J');
  const part = '{{ issue.labels.note | raw }}';
  const config = load({
    templates: { t: { title: part, body: part } },
    links: [{ text: part, url: `https://w.example.com/"${part}` }],
  });
  const custom = customOf(issue, NOW, config, 't');
  const slack = slackIssue(issue, NOW, { buttons: true }, custom);
  expect(contentError(slack.text, slack.blocks)).toBeUndefined();
  expect([slack.text, slack.fallback, ...textObjects(slack.blocks).map(({ text }) => text)].join()).not.toContain(
    '<!channel>',
  );
  expect(buttonsOf(slack)).toEqual(buttonsOf(slackIssue(issue, NOW, { buttons: true })));
  const mail = mailIssue(issue, NOW, undefined, undefined, custom);
  expect(mail.subject).toBe('[Driftbell] Warning: <!channel> <b>*x*</b> Bcc: a@example.com');
  expect(mail.html).toContain('&lt;!channel&gt; &lt;b&gt;*x*&lt;/b&gt;<br>');
  expect(mail.html).not.toMatch(/<b>\*|<!channel|\.com\/"/);
  expect(alertsOf(issue, raisedFor(issue, undefined), NOW, undefined, custom)[0].annotations).toMatchObject({
    summary: '<!channel> <b>*x*</b> Bcc: a@example.com',
    description: '<!channel> <b>*x*</b>\nBcc: a@example.com',
  });
});

test('a config without links or templates does not load Liquid', () => {
  const loadsLiquid = (content) => {
    load(content);
    const script = `const { loadConfig } = await import('./src/config/load.ts'); loadConfig({ config: process.argv[1] });
      const { cache } = (await import('node:module')).createRequire(process.argv[1]);
      console.log(Object.keys(cache).some((path) => path.includes('liquidjs')));`;
    return String(execFileSync(process.execPath, ['--import=tsx', '--input-type=module', '-e', script, file])).trim();
  };
  expect([loadsLiquid({ links: [] }), loadsLiquid({ templates: { t: { title: 'x' } } })]).toEqual(['false', 'true']);
});
