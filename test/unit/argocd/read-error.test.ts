import { describe, expect, test } from 'vitest';
import { explained } from '../../../src/argocd/error-text.ts';
import { errorReader } from '../../../src/argocd/read-error.ts';
import { factFrom } from '../../../src/kinds/tracker.ts';
import { APPLICATION_PLACES, CAUSE, OTHER_PLACES, planted, seeded } from '../../support/canaries.ts';
import { application } from '../../support/objects.ts';
import { MINUTE, START, timeline } from '../../support/timeline.ts';

const PLACES = Object.entries({ ...APPLICATION_PLACES, ...OTHER_PLACES });
const RENDERING = 'Failed to load target state: rpc error: code = Unknown desc = ';

const withValues = (valuesObject, source = {}) =>
  application('cart', {
    spec: { source: { path: 'charts/cart', ...source, helm: { ...(source as any).helm, valuesObject } } },
  });
const read = (valuesObject, message, source?) => errorReader(withValues(valuesObject, source))(message).message;

describe('a planted secret', () => {
  test.each(PLACES)('in %s reaches no fact, and the cause does', (_, plant) => {
    const random = seeded(12);
    for (let round = 0; round < 60; round++) {
      const { object, marks } = planted(plant, 'cart', random);
      const fact = JSON.stringify(factFrom('default', object.kind, object, START));
      for (const mark of marks) expect(fact, JSON.stringify(object)).not.toContain(mark);
      expect(fact).toContain(CAUSE);
    }
  });

  test.each(['scrubbed', 'withheld'])('reaches no issue, key or message with errorText: %s', (errorText) => {
    const random = seeded(34);
    const all = PLACES.map(([, plant], index) => planted(plant, `cart-${index}`, random));
    const t = timeline(
      { errorText },
      all.map(({ object }) => object),
      { step: 5 * MINUTE },
    );
    t.wait(15 * MINUTE);
    const open = t.issues().filter(({ state }) => state === 'open');
    expect(open.map(({ subject }) => subject.name)).toEqual(
      expect.arrayContaining(all.map(({ object }) => object.metadata.name)),
    );
    const said = JSON.stringify([t.issues(), t.told]);
    expect(all.flatMap(({ marks }) => marks).filter((mark) => said.includes(mark))).toEqual([]);
    expect(said.includes(CAUSE)).toBe(errorText === 'scrubbed');
  });
});

test.each([
  [{ pin: 4711 }, 'bad pin 4711', 'bad pin …'],
  [{ account: 918273645 }, 'bad account 9.18273645e+08', 'bad account …'],
  [{ login: 'tiger' }, 'user tiger is unknown', 'user … is unknown'],
  [{ login: 'tiger' }, 'user TIGER is unknown', 'user … is unknown'],
  [{ password: 'password' }, 'the password "password" is weak', 'the password "…" is weak'],
  [{ login: 'my-secret-password' }, 'bad my-secret-password', 'bad …'],
  [{ login: '!@#$%^&*' }, 'bad !@#$%^&* here', 'bad … here'],
  [{ login: '#P@ssw0rd!' }, 'bad #P@ssw0rd! here', 'bad … here'],
  [{ login: 'correct horse battery staple' }, 'near horse battery', 'near …'],
  [{ login: 'Zx81Kq77Lm42' }, 'near Zx81Kq7...', 'near …...'],
  [{ login: btoa('hunter2-again') }, 'bad hunter2-again', 'bad …'],
  [{ url: 'postgres://app:tiger@db/shop' }, 'login with tiger failed', 'login with … failed'],
])('of %j, nothing stays in "%s"', (values, message, kept) => expect(read(values, message)).toBe(kept));

test.each([
  [
    { env: 'production' },
    'open values-production.yaml: no such file',
    { helm: { valueFiles: ['values-production.yaml'] } },
  ],
  [{ fullnameOverride: 'cart' }, 'Service "cart" is invalid', {}],
  [{ engine: 'postgresql' }, 'chart "postgresql" not found', { chart: 'postgresql-ha' }],
  [{ folder: 'charts/cart' }, 'charts/cart: app path does not exist', {}],
  [{ host: 'shop.example.com' }, 'lookup vault.example.com: no such host', {}],
  [{ port: 8200, replicas: 1, code: 403 }, 'vault.example.com:8200 answered 403, exit status 1', {}],
  [{ backend: 'metrics' }, 'at <.Values.metrics.port>: nil pointer', {}],
  [{ args: '-f envs/eu-values.yaml' }, 'open envs/eu-values.yaml: no such file', {}],
])('with %j, "%s" stays readable', (values, message, source) => expect(read(values, message, source)).toBe(message));

test.each([
  '- op: replace\n  path: /spec/jobTemplate/spec/parallelism\n  value: 2',
  '[{"op": "replace", "path": "/spec/jobTemplate/spec/parallelism", "value": 2}]',
])('the place that a patch is aimed at stays readable: %j', (patch) => {
  const message = 'replace operation does not apply: doc is missing path: /spec/jobTemplate/spec/parallelism';
  expect(read({}, message, { kustomize: { patches: [{ patch }] } })).toBe(message);
});

test('one error reads alike, whatever the values of its objects are', () => {
  const error = (login) =>
    `${RENDERING}\`helm template . --set a=${login}\` failed exit status 1: Error: login ${login} is required to be enabled`;
  const results = [
    { login: 'Zx81Kq77', level: 'error', mode: 'required' },
    { login: 'a much longer phrase, with Qq11 in it!', tool: 'helm', state: 'enabled' },
    { login: 'tiger', note: 'the template failed to load' },
  ].map((values) => errorReader(withValues(values))(error(values.login)));
  expect(results).toEqual([results[0], results[0], results[0]]);
  expect(explained(results[0].message).why).toBe(': login … is required to be enabled');
});

describe('a setting, which is plain words under keys that suggest no secret', () => {
  const WEBHOOK =
    'failed calling webhook "validate.nginx.example.io": Post "https://ingress-nginx-admission.edge.svc:443/v1": no endpoints available for service "ingress-nginx-admission"';
  const signatures = (values, message) => errorReader(withValues(values))(message).signatures;

  test.each([
    [{ className: 'nginx' }, WEBHOOK],
    [{ controller: 'ingress-nginx' }, WEBHOOK],
    [{ className: 'nginx' }, 'deployment edge-nginx-controller is not ready'],
    [{ address: 'https://vault.example.com:8200' }, 'Get "https://vault.example.com:8200/v1/sys": EOF'],
    [{ dbHost: 'orders.example.com' }, 'lookup orders.example.com: no such host'],
    [{ db: 'postgresql', cache: 'redis' }, 'found in Chart.yaml, but missing in charts/ directory: postgresql, redis'],
    [{ kind: 'Widget', group: 'toys.example.io' }, 'no matches for kind "Widget" in version "toys.example.io/v1"'],
  ])('%j stays in "%s"', (values, message) => expect(read(values, message)).toBe(message));

  test.each([
    [{ className: 'nginx' }, 'class nginx is unknown', 'class … is unknown'],
    [{ password: 'nginx' }, 'failed calling webhook "a.nginx.io"', 'failed calling webhook "a.….io"'],
    [{ secrets: { admin: 'tiger' } }, 'bad db-tiger.svc', 'bad db-….svc'],
    [{ a: 'tiger', login: 'tiger' }, 'bad db-tiger.svc', 'bad db-….svc'],
    [{ a: 'qwxzkvjqq' }, 'lookup db-qwxzkvjqq.svc', 'lookup db-….svc'],
    [{ a: 'correct-horse-battery' }, 'bad db-correct-horse-battery.svc', 'bad db-….svc'],
    [{ a: 'https://zx81kq77.example.com' }, 'Get "https://zx81kq77.example.com": EOF', 'Get "…": EOF'],
    [{ a: 'https://in.example.com/tiger' }, 'Get "https://in.example.com/tiger"', 'Get "https://in.example.com/…"'],
  ])('of %j, the value is still cut from "%s"', (values, message, kept) => expect(read(values, message)).toBe(kept));

  test.each([
    ['secrets:\n  admin: tiger', false],
    ['secrets:\n- a: b\n  c: tiger', false],
    ['env:\n- name: DB_PASSWORD\n  value: tiger', false],
    ['secrets:\n  admin: lion\nclass: "tiger"', true],
  ])('in the values %j, it is one: %s', (values, isSetting) => {
    expect(read({}, 'bad db-tiger.svc', { helm: { values } })).toBe(isSetting ? 'bad db-tiger.svc' : 'bad db-….svc');
  });

  test('does not split equal errors, or merge different ones', () => {
    const error = (backend) => `the driver for ${backend} is missing`;
    expect(signatures({ backend: 'mariadb' }, error('mariadb'))).toEqual(signatures({}, error('mariadb')));
    expect(signatures({ backend: 'mariadb' }, error('mariadb'))).not.toEqual(
      signatures({ backend: 'redis' }, error('redis')),
    );
  });

  test.each([
    ['password', 'tiger', 'lion'],
    ['login', 'tiger', 'lion'],
    ['other', 'hunter2', 'Zx81Kq77'],
  ])('a signature says nothing of %s: %s', (key, ...values) => {
    const [first, second] = values.map((value) => signatures({ [key]: value }, `${value} is too weak`));
    expect(first).toEqual(second);
  });
});

test.each([
  [{ target: 'eks-use1' }, 'there are no clusters with this name: eks-use1'],
  [{ team: 'team-x' }, 'application references project team-x which does not exist'],
  [{ n: 'billing', env: 'prod' }, 'ApplicationSet teams contains applications with duplicate name: billing-prod'],
  [{ cluster: 'prod-eu' }, 'cluster "prod-eu" is not permitted'],
])('the names from the list element %j stay in "%s"', (element, message) => {
  expect(errorReader({ spec: { generators: [{ list: { elements: [element] } }] } })(message).message).toBe(message);
});

test('the error after a warning longer than all that is read is still found', () => {
  const warning = `coalesce.go:301: warning: Ignoring non-table value (${'a: b\n'.repeat(40_000)})`;
  const message = read({}, `\`helm template .\` failed exit status 1: ${warning}\nError: host is required`);
  expect(explained(message).why).toBe(': host is required');
});

describe('errorText: withheld', () => {
  const failing = (name, message) =>
    application(name, {
      sync: 'Unknown',
      status: { conditions: [{ type: 'ComparisonError', message: RENDERING + message }] },
    });

  function sentOf(messageFor) {
    const t = timeline(
      { errorText: 'withheld' },
      ['cart', 'ledger', 'stock'].map((name) => failing(name, messageFor(name))),
    );
    t.wait(15 * MINUTE);
    expect(JSON.stringify(t.issues())).not.toContain('quokka');
    return t.issues().filter(({ coveredBy }) => !coveredBy);
  }

  test('equal errors are still one issue, which gives their class', () => {
    expect(sentOf(() => 'open quokka.yaml: no such file or directory')).toMatchObject([
      { affected: 3, description: { why: ': a file or a folder is missing (text withheld)' } },
    ]);
  });

  test('different errors of one class stay apart', () => {
    expect(sentOf((name) => `open quokka${name.length}${name[0]}.yaml: no such file or directory`)).toHaveLength(3);
  });

  test.each([
    [
      'Get "https://vault.example.com/v1/quokka": connection refused',
      'a server could not be reached, on calling vault.example.com',
    ],
    [
      'dial tcp: lookup db.example.com on 10.0.0.10:53: no such host',
      'a server could not be reached, on calling db.example.com',
    ],
    [
      'failed calling webhook "check.example.com": Post "https://a.b.svc": EOF',
      'an admission webhook failed, on calling check.example.com',
    ],
    [
      'pods "a" is forbidden: unable to create new content in namespace b because it is being terminated',
      'a namespace is being deleted',
    ],
    ['pods "a" is forbidden: maximum cpu usage per Container is 1', 'the API server refused a resource'],
    ['pods "a" is forbidden: User "b" cannot get resource "pods"', 'access was refused'],
    ['socket: too many open files', 'a process has too many open files'],
    ['open authorization.yaml: no such file or directory', 'a file or a folder is missing'],
    ['executing "a" at <.Values.timeout.read>: nil pointer', 'a template failed'],
  ])('"%s" is given as: %s', (message, kept) => {
    expect(errorReader({}, 'withheld')(message).message).toBe(`${kept} (text withheld)`);
  });

  test('an outage is still recognised', () => {
    expect(sentOf(() => 'failed to list refs: quokka: connection refused')).toMatchObject([
      { reason: 'SourceUnreachable' },
    ]);
  });

  test.each([
    ['waiting for healthy state of argoproj.io/Application/cart and 2 more resources', undefined],
    ["Running 'upgrade' action with timeout of 5m0s", undefined],
    ['Service/shop/web removed; Deployment/shop/web changed (0 additions, 1 changes, 0 removals)', undefined],
    ['waiting for healthy state of quokka, which said more', 'an error (text withheld)'],
    ['admission webhook "w" denied the request: quokka', 'admission webhook "w" denied the request: (text withheld)'],
  ])('of "%s", what rules need is kept', (message, kept) => {
    expect(errorReader({}, 'withheld')(message).message).toBe(kept ?? message);
  });
});

describe('the limits on values', () => {
  const ERROR = `${RENDERING}Get "https://vault-zq7.example.com": no such host, with hunter2xq`;
  const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('\n');

  test.each([
    ['lines', '\n'.repeat(30_000)],
    ['different lines', lines(5000, (index) => `#${' '.repeat(index % 50)}${'a'.repeat(index / 50)}`)],
    ['values', lines(1300, (index) => `token: t${index}`)],
    ['words', `a: ${'b '.repeat(7000)}`],
    ['characters', `a: ${'b'.repeat(50_000)}`],
  ])('a secret after too many %s is not shown, and the class of the error is', (_, filler) => {
    const values = `${filler}\npassword: hunter2xq\nhost: vault-zq7.example.com`;
    const reader = errorReader({ spec: { source: { helm: { values } } } });
    expect(reader(ERROR)).toEqual({
      message: 'a server could not be reached (text withheld: too many values to mask)',
    });
    expect(reader.policyText({ engine: 'webhook', policy: 'p', message: 'hunter2xq' } as any, 'Pod')).toMatch(
      /withheld/,
    );
  });

  test("a chart's whole values file, repeated in the record of each sync, is within them", () => {
    const values = lines(
      1500,
      (index) => `## What this setting is for, and when to change it\nkey${index}: v${index % 600}x`,
    );
    const source = (sync) => ({ helm: { values: `${values}\npassword: hunter2xq\nsync: ${sync}` } });
    const history = [1, 2, 3, 4, 5].map((sync) => ({ source: source(sync) }));
    expect(errorReader({ spec: { source: source(0) }, status: { history } })(ERROR).message).toMatch(/host, with …$/);
  });
});

test('a field that cannot be made text or a number does not stop its object from being read', () => {
  const odd = { toString: 1 };
  expect(read({}, 'bad hunter2xq', { helm: { parameters: [{ name: odd, value: 'hunter2xq' }] } })).toBe('bad …');
  const metadata = { name: 'shop', namespace: 'shop', uid: 'a', generation: odd };
  const status = { applicationStatus: [{ step: odd }], observedGeneration: odd };
  for (const kind of ['ApplicationSet', 'Deployment'] as const)
    expect(factFrom('default', kind, { metadata, status }, START)).toMatchObject({ kind });
});
