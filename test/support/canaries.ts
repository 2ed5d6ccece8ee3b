import { stringify } from 'yaml';
import { application, timestamp } from './objects.ts';

// Plants a secret in each place where an object supplies a value, and has an error quote it.

export type Random = (below: number) => number;

export function seeded(seed: number): Random {
  let state = seed;
  return (below) => (state = (state * 48271) % 2147483647) % below;
}

const pick = <Item>(random: Random, list: readonly Item[]): Item => list[random(list.length)];

const letters = (random: Random, alphabet: string, length: number) =>
  Array.from({ length }, () => alphabet[random(alphabet.length)]).join('');

/** `marks` are its parts, none of which may be found anywhere. */
export type Canary = { secret: string; marks: string[] };

function canary(random: Random): Canary {
  const part = pick(random, [
    () =>
      `${letters(random, 'BCDFGHJK', 2)}${letters(random, 'qwxz', 2)}${letters(random, '23456789', 1)}${letters(random, 'kvjq', 3)}`,
    () => letters(random, 'qwxzkvj', 9),
    () => letters(random, '123456789', 9),
    () => letters(random, 'äöüßжщю', 7),
  ]);
  const marks = Array.from({ length: 1 + random(3) }, part);
  const joint = pick(random, ['-', '/', '@', ',', ' ', '!$', '"', "'", '\\', '%41', '&', '=', '#', '{', ': ', '+']);
  return { secret: marks.join(joint), marks };
}

/** The ways in which a tool repeats a value. */
const QUOTINGS: ((canary: Canary) => string)[] = [
  ({ secret }) => secret,
  ({ secret }) => JSON.stringify(secret),
  ({ secret }) => JSON.stringify(JSON.stringify(secret)),
  ({ secret }) => `'${secret.replaceAll("'", "''")}'`,
  ({ secret }) => encodeURIComponent(secret),
  ({ secret }) => new URLSearchParams({ q: secret }).toString(),
  ({ secret }) => secret.replace(/[^\w ]/g, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`),
  ({ secret }) => Buffer.from(secret).toString('base64'),
  ({ secret }) => `db-${secret}.svc`,
  ({ marks }) => `"${marks.at(-1)}"`,
];

const quoted = JSON.stringify;
const helm = (fields) => ({ helm: fields });

/** Fields of a source. */
const IN_SOURCE: Record<string, (secret: string) => object> = {
  values: (secret) => helm({ values: stringify({ db: { login: secret } }) }),
  'values with a comment': (secret) => helm({ values: `db:\n  login: ${quoted(secret)} # rotate in May\n` }),
  'values in a flow map': (secret) => helm({ values: `db: {host: db, login: ${quoted(secret)}, port: 5432}` }),
  'values in a list': (secret) => helm({ values: `args:\n  - ${quoted(secret)}\n` }),
  'values in a block scalar': (secret) => helm({ values: `conf: |\n  [db]\n  login = ${secret}\nport: 1\n` }),
  'values that do not parse': (secret) => helm({ values: `db:\n\tlogin: ${secret}\n  - [` }),
  'a longer value': (secret) => helm({ valuesObject: { dsn: `host=db;login=${secret};tls=on` } }),
  valuesObject: (secret) => helm({ valuesObject: { a: [{ b: secret }] } }),
  parameters: (value) => helm({ parameters: [{ name: 'db.login', value }] }),
  fileParameters: (path) => helm({ fileParameters: [{ name: 'db.login', path }] }),
  'plugin env': (value) => ({ plugin: { env: [{ name: 'LOGIN', value }] } }),
  'plugin string': (string) => ({ plugin: { parameters: [{ name: 'login', string }] } }),
  'plugin array': (secret) => ({ plugin: { parameters: [{ name: 'logins', array: ['x', secret] }] } }),
  'plugin map': (secret) => ({ plugin: { parameters: [{ name: 'db', map: { name: secret } }] } }),
  extVars: (value) => ({ directory: { jsonnet: { extVars: [{ name: 'login', value }] } } }),
  tlas: (secret) => ({ directory: { jsonnet: { tlas: [{ name: 'login', value: quoted(secret), code: true }] } } }),
  'a Kustomize patch': (value) => ({
    kustomize: { patches: [{ patch: stringify([{ op: 'add', path: '/a', value }]) }] },
  }),
  'a Kustomize patch in JSON': (value) => ({
    kustomize: { patches: [{ patch: quoted([{ op: 'add', path: '/a', value }]) }] },
  }),
  'a Kustomize annotation': (login) => ({ kustomize: { commonAnnotations: { login } } }),
  'a URL': (secret) => ({ repoURL: `https://bot:${secret.replaceAll(' ', '%20')}@git.example.com/apps.git` }),
};

const SOURCE = { repoURL: 'https://git.example.com/apps.git', path: 'shop', targetRevision: 'main' };
const LONG_AGO = timestamp(Date.parse('2020-01-01'));

/** Where an Application holds a source. */
const HOLDERS: ((source: object) => { spec?: object; status?: object })[] = [
  (source) => ({ spec: { source } }),
  (source) => ({ spec: { sources: [SOURCE, source] } }),
  (drySource) => ({
    spec: { source: undefined, sourceHydrator: { drySource, syncSource: { targetBranch: 'env', path: 'shop' } } },
  }),
  (source) => ({ status: { history: [{ id: 1, deployedAt: LONG_AGO, source }] } }),
];

const failedSync = (message: string, source?: object) => ({
  sync: { status: 'OutOfSync' },
  operationState: {
    phase: 'Failed',
    message,
    operation: { sync: {} },
    startedAt: LONG_AGO,
    finishedAt: LONG_AGO,
    syncResult: { revision: 'abc', source },
  },
});

/** Where it reports an error. */
const REPORTS: ((message: string) => object)[] = [
  (message) => ({ sync: { status: 'Unknown' }, conditions: [{ type: 'ComparisonError', message }] }),
  (message) => ({
    sync: { status: 'Unknown' },
    conditions: [
      {
        type: 'ComparisonError',
        message: `rpc error: code = Unknown desc = \`render\` failed exit status 1: Error: ${message}`,
      },
    ],
  }),
  (message) => failedSync(message),
  (message) => failedSync(`admission webhook "check.example.com" denied the request: ${message}`),
];

type Plant = (name: string, secret: string, message: string, random: Random) => any;

const inApplication =
  (fields: (secret: string) => object): Plant =>
  (name, secret, message, random) => {
    const source = { ...SOURCE, ...fields(secret) };
    // The source that a sync used may since have left the spec.
    if (random(6) === 0) return application(name, { status: failedSync(message, source) });
    const { spec, status } = pick(random, HOLDERS)(source);
    const hydration = { sourceHydrator: { currentOperation: { phase: 'Failed', message, finishedAt: LONG_AGO } } };
    const report = spec && 'sourceHydrator' in spec ? hydration : pick(random, REPORTS)(message);
    return application(name, { spec, status: { ...status, ...report } });
  };

const inKind =
  (apiVersion: string, kind: string, condition: object) =>
  (spec: (secret: string) => object): Plant =>
  (name, secret, message) => ({
    apiVersion,
    kind,
    metadata: { name, namespace: 'argocd' },
    spec: spec(secret),
    status: { conditions: [{ ...condition, message, lastTransitionTime: LONG_AGO }] },
  });

const NOT_READY = { type: 'Ready', status: 'False', reason: 'Failed' };
const inSet = inKind('argoproj.io/v1alpha1', 'ApplicationSet', {
  type: 'ErrorOccurred',
  status: 'True',
  reason: 'RenderTemplateParamsError',
});
const inRelease = inKind('helm.toolkit.fluxcd.io/v2', 'HelmRelease', NOT_READY);
const inKustomization = inKind('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', NOT_READY);
const inRepository = inKind('source.toolkit.fluxcd.io/v1', 'GitRepository', NOT_READY);
const patches = (login: string) => [{ patch: stringify({ kind: 'Secret', stringData: { login } }) }];

export const APPLICATION_PLACES: Record<string, Plant> = Object.fromEntries(
  Object.entries(IN_SOURCE).map(([place, fields]) => [place, inApplication(fields)]),
);

export const OTHER_PLACES: Record<string, Plant> = {
  "an ApplicationSet's template": inSet((secret) => ({ template: { spec: { source: IN_SOURCE.values(secret) } } })),
  "an ApplicationSet's templatePatch": inSet((secret) => ({
    templatePatch: stringify({ spec: { source: IN_SOURCE.parameters(secret) } }),
  })),
  'a list element': inSet((login) => ({
    generators: [{ matrix: { generators: [{ list: { elements: [{ login }] } }] } }],
  })),
  "a generator's values": inSet((login) => ({ generators: [{ clusters: { values: { login } } }] })),
  "a plugin generator's input": inSet((login) => ({ generators: [{ plugin: { input: { parameters: { login } } } }] })),
  "a HelmRelease's values": inRelease((login) => ({ values: { db: { login } } })),
  "a HelmRelease's post-renderer": inRelease((secret) => ({
    postRenderers: [{ kustomize: { patches: patches(secret) } }],
  })),
  'a Flux substitution': inKustomization((LOGIN) => ({ postBuild: { substitute: { LOGIN } } })),
  'a Flux annotation': inKustomization((login) => ({ commonMetadata: { annotations: { login } } })),
  'a Flux patch': inKustomization((secret) => ({ patches: patches(secret) })),
  "a Flux source's URL": inRepository((secret) => ({ url: (IN_SOURCE['a URL'](secret) as any).repoURL })),
};

export const CAUSE = 'was rejected by the template';

/** `marks` includes the form in which the error quotes the secret. */
export function planted(plant: Plant, name: string, random: Random): { object: any; marks: string[]; quote: string } {
  const each = canary(random);
  const quote = pick(random, QUOTINGS)(each);
  const object = plant(name, each.secret, `the login ${CAUSE}: ${quote}`, random);
  return { object, quote, marks: [...each.marks, quote] };
}
