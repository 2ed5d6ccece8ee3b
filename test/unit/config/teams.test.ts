import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { removeScratch, scratchFolder } from '../../../scripts/rig/scratch.ts';
import { checkConfig } from '../../../src/app/check-config.ts';
import { testRoute } from '../../../src/app/explain/test-route.ts';
import { loadConfig, secretsOf } from '../../../src/config/load.ts';

const folder = scratchFolder('teams');
afterAll(() => removeScratch(folder));

function load(...lines: string[]) {
  const config = join(folder, 'driftbell.yaml');
  writeFileSync(config, lines.join('\n'));
  return loadConfig({ config }, { HOME: '/home/ops' });
}

const KEY = 'hunter2'.padEnd(32, '0');
const TEAMS = [
  'teams:',
  `  payments: { chat: { console: {} }, pager: { pagerduty: { routingKey: ${KEY} } } }`,
  '  search: { chat: { console: {} } }',
];
const TEAM = 'unknown team "paymnts"; did you mean "payments"?';

test.each([
  ['routes: [{ to: team.caht }]', 'routes[0].to[0]: unknown receiver "team.caht"; did you mean "team.chat"?'],
  ['routes: [{ to: teams.chat }]', 'routes[0].to[0]: unknown receiver "teams.chat"; did you mean "team.chat"?'],
  ['routes: [{ to: search.pager }]', 'routes[0].to[0]: unknown receiver "search.pager"'],
  ['routes: [{ to: [], escalate: { after: 1m, to: team.pagr } }]', 'routes[0].escalate.to[0]: unknown receiver'],
  ['routes: [{ to: }]', 'routes[0].to: has no value'],
  ['routes: [{ to: [], match: { team: paymnts } }]', `routes[0].match.team[0]: ${TEAM}`],
  ["routes: [{ to: [], match: { team: [search, '!paymnts'] } }]", `routes[0].match.team[1]: ${TEAM}`],
  ['digests: [{ to: team.mail }]', 'digests[0].to[0]: unknown receiver "team.mail"'],
  [
    'digests: [{ to: team.pager }]',
    'digests[0].to[0]: The pagerduty channel, which payments.pager uses, takes only alerts',
  ],
  ['digests: [{ to: team.chat, match: { team: paymnts } }]', `digests[0].match.team[0]: ${TEAM}`],
  [
    "maintenance: [{ match: { team: paymnts }, schedule: '0 2 * * 2', duration: 1h }]",
    `maintenance[0].match.team[0]: ${TEAM}`,
  ],
  [
    'rules: { OutOfSync: { overrides: [{ match: { team: paymnts } }] } }',
    `rules.OutOfSync.overrides[0].match.team[0]: ${TEAM}`,
  ],
  ['rules: { OutOfSync: { overrides: [{ for: 1m }] } }', 'rules.OutOfSync.overrides[0].match: is required'],
  [
    'rules: { OutOfSync: { overrides: [{ match: { severity: info } }] } }',
    'rules.OutOfSync.overrides[0].match.severity: the rule decides',
  ],
  ['  data: { chat: { slak: {} } }', 'teams.data.chat: unknown key "slak"; did you mean "slack"?'],
  ['  data: { chat: { slack: { channel: C0DATA0000 } } }', 'teams.data.chat.slack: needs a top-level slack section'],
  ['  data: { chat: { console: {}, template: short } }', 'teams.data.chat.template: the template "short" needs a'],
  ['  data science: {}', 'teams.data science: a team is named by the value of its label'],
  ['  team: { chat: { console: {} } }', 'teams.team: "team." stands for any team'],
  ['receivers: { search.chat: { console: {} } }', 'driftbell.yaml:3: teams.search.chat: is known as search.chat'],
  [
    'receivers: { team.pager: { console: {} } }',
    'driftbell.yaml:2: teams.payments.pager: routes would name it team.pager',
  ],
  ['teamLabel: team=payments', 'teamLabel: is not the key of a label'],
])('%s is refused with its place and cause', (line, message) => {
  expect(() => load(...TEAMS, line)).toThrow(
    message.startsWith('driftbell') ? message : `driftbell.yaml:4: ${message}`,
  );
});

test('team.NAME without teams says what is missing, unless a receiver has that very name', () => {
  const routes = 'routes: [{ to: team.chat }]';
  expect(() => load(routes)).toThrow('team.chat needs a top-level teams section');
  const config = load('receivers: { team.chat: { console: {} } }', routes, 'digests: [{ to: team.chat }]');
  for (const matcher of [{}, { team: ['payments'] }])
    expect(testRoute(config, matcher).report.receivers).toEqual(['team.chat']);
  expect(config.digests).toMatchObject([{ to: ['team.chat'], match: {} }]);
});

test('a digest is made for each team that its match takes and that has the receiver, and whole for the others', () => {
  const { digests } = load(
    ...TEAMS,
    "digests: [{ to: [team.chat, console] }, { to: team.chat, match: { team: 's*' } }]",
  );
  expect(digests.map(({ to, match }) => [to, match])).toEqual([
    [['console'], {}],
    [['payments.chat'], { team: ['payments'] }],
    [['search.chat'], { team: ['search'] }],
    [['search.chat'], { team: ['search'] }],
  ]);
});

test("a team's secrets are secret, and a receiver of theirs that nothing names draws a warning", () => {
  const config = load(...TEAMS, 'routes: [{ to: team.chat }]');
  expect(secretsOf(config)).toContain(KEY);
  expect(checkConfig(config).warnings).toEqual(['No route or digest names receiver payments.pager.']);
});
