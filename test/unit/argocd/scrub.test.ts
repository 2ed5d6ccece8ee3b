import { expect, test } from 'vitest';
import { scrub } from '../../../src/argocd/scrub.ts';
import { suppliedTexts } from '../../../src/argocd/supplied-values.ts';
import { valueMask } from '../../../src/argocd/value-mask.ts';

test.each([
  [
    '`helm template . --name-template shop --set db.password=CANARY --include-crds` failed exit status 1: Error: no chart',
    'Error: no chart',
  ],
  ['Get "https://bot:CANARY@git.example.com/apps.git/info/refs": EOF', 'https://git.example.com/apps.git'],
  ['Get "https://charts.example.com/index.yaml?token=CANARY": EOF', 'charts.example.com/index.yaml'],
  [
    'error when applying patch:\n{"spec":{"env":[{"name":"KEY","value":"CANARY}"}]}}\nto: Resource: "apps/v1"',
    'apps/v1',
  ],
  ['spec.selector: Invalid value: "CANARY": field is immutable', 'field is immutable'],
  [
    'spec.template: Invalid value: core.PodTemplateSpec{Env:[]core.EnvVar{{Value:"CANARY"}}}: field is immutable',
    'field is immutable',
  ],
  ['invalid data: map[password:CANARY] for ConfigMap', 'for ConfigMap'],
])('a quoted value is cut out of %s, and the cause is kept', (message, cause) => {
  expect(scrub(message)).not.toContain('CANARY');
  expect(scrub(message)).toContain(cause);
});

test("an Application's own values are cut out wherever a template quotes them", () => {
  expect(scrub('execution error: bad key hunter2-canary', valueMask(suppliedTexts(['hunter2-canary'])))).toBe(
    'execution error: bad key …',
  );
});

test('of a text with more words than are read, the error at its end is kept', () => {
  const scrubbed = scrub(`${'a '.repeat(7000)}unread\nError: the chart is broken`);
  expect(scrubbed).toMatch(/… Error: the chart is broken$/);
  expect(scrubbed).not.toContain('unread');
});
