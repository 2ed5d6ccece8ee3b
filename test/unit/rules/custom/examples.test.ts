import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { scanFiles } from '../../../../src/app/scan/files.ts';
import { loadConfig } from '../../../../src/config/load.ts';
import { app } from '../../../support/on-call.ts';
import { fileSaver } from '../../../support/scan.ts';
import { START } from '../../../support/timeline.ts';

const save = fileSaver();
const PAGE = readFileSync('docs/custom-rules.md', 'utf8');
const EXAMPLES = [...PAGE.matchAll(/```yaml\n([^`]+)/g)].map(([, yaml]) => [parse(yaml!).customRules[0].name, yaml]);

const withSpec = (spec, labels = { env: 'prod' }) => app('x', { spec, labels });
const workload = (spec, status = {}, namespace = 'web') => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { namespace },
  spec,
  status,
});
const running = (containers, namespace?) => workload({ template: { spec: { containers } } }, {}, namespace);
const namespace = (labels?) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { labels } });
const [OURS, THEIRS] = [
  { repoURL: 'https://git.example.com/a.git' },
  { repoURL: 'https://git.example.com.test/a.git' },
];
const LIMITED = { resources: { limits: { memory: '1Gi' } } };

const CASES = {
  TracksHead: {
    bad: [withSpec({ source: { targetRevision: 'HEAD' } }), withSpec({ source: OURS })],
    good: [withSpec({}), withSpec({ source: OURS }, { env: 'dev' }), withSpec({ source: undefined, sources: [OURS] })],
  },
  ForeignRepository: {
    bad: [withSpec({ source: THEIRS }), withSpec({ source: undefined, sources: [OURS, THEIRS] })],
    good: [withSpec({ source: OURS }), withSpec({ source: undefined, sources: [OURS] })],
  },
  AutoSyncOff: {
    bad: [withSpec({}), withSpec({ syncPolicy: {} }), withSpec({ syncPolicy: { automated: { enabled: false } } })],
    good: [withSpec({ syncPolicy: { automated: {} } })],
  },
  ShortOfReplicas: {
    bad: [workload({ replicas: 3 }, { readyReplicas: 1 }), workload({ replicas: 2 })],
    good: [workload({ replicas: 3 }, { readyReplicas: 2 }), workload({ replicas: 0 })],
  },
  NoMemoryLimit: {
    bad: [running([LIMITED, {}]), running([{ resources: {} }])],
    good: [running([LIMITED]), running([{}], 'kube-system')],
  },
  NoTeam: { bad: [namespace(), namespace({ env: 'prod' })], good: [namespace({ team: 'pay' })] },
};

async function scan(config, objects) {
  const folder = save({ 'config.yaml': config, 'objects.json': JSON.stringify({ kind: 'List', items: objects }) });
  const settings = loadConfig({ config: join(folder, 'config.yaml') }, {});
  const { issues, notChecked } = await scanFiles([join(folder, 'objects.json')], settings, START);
  return {
    found: issues.filter(({ category }) => category === 'custom').map(({ subject }) => subject.name),
    failed: notChecked.filter(({ why }) => why.includes('the rule')).map(({ what, why }) => `${what}: ${why}`),
  };
}

const named = (prefix, objects) =>
  objects.map((object, index) => ({ ...object, metadata: { ...object.metadata, name: `${prefix}-${index}` } }));

test('every example in docs/custom-rules.md has a case here', () => {
  expect(EXAMPLES.map(([name]) => name)).toEqual(Object.keys(CASES));
});

test.each(EXAMPLES)('scan finds with the example %s what it says, and nothing else', async (name, yaml) => {
  const bad = named('bad', CASES[name].bad);
  expect(await scan(yaml, [...bad, ...named('good', CASES[name].good)])).toEqual({
    found: bad.map(({ metadata }) => metadata.name),
    failed: [],
  });
});

test('each expression in the table holds for an Application that has it all', async () => {
  const whens = [...PAGE.matchAll(/\| `(.*object\..*)` +\|$/gm)].map(([, when]) => when);
  const customRules = whens.map((when, index) => ({ name: `Row${index}`, kind: 'Application', when }));
  const all = app('shop', {
    automated: {},
    project: 'tmp-1',
    labels: { 'example.com/tier': '1' },
    spec: { revisionHistoryLimit: 30 },
    status: { resources: [{ kind: 'Secret', name: 'key' }] },
  });
  expect((await scan(stringify({ customRules }), [all])).found).toHaveLength(6);
});

test('a failure reads as the page shows it', async () => {
  const rule = { name: 'TracksHead', kind: 'Application', when: "object.spec.source.targetRevision == 'HEAD'" };
  const { failed } = await scan(stringify({ customRules: [rule] }), [app('shop', { spec: { source: undefined } })]);
  expect(failed).toEqual([/```text\n(.*)/.exec(PAGE)![1]]);
});
