import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { runCli } from '../support/driftbell.ts';
import { startFakePagerDuty } from '../support/fake-pagerduty.ts';
import { textOf } from '../support/fake-slack.ts';
import { application, timestamp } from '../support/objects.ts';
import { configOf, reload, scrape } from '../support/operator.ts';
import { shareControlPlane } from '../support/stage.ts';
import { namespace } from '../support/teams.ts';
import { waitFor } from '../support/wait.ts';

const setStage = shareControlPlane();

const EXAMPLE = readFileSync('config/teams.example.yaml', 'utf8');
const TEAMS = Object.keys(parse(EXAMPLE).teams);
const KEYS = Object.fromEntries(TEAMS.map((team) => [`PD_${team.toUpperCase()}`, team.padEnd(32, '0')]));
const ENV = {
  ...KEYS,
  SLACK_BOT_TOKEN: 'xoxb-1',
  SLACK_APP_TOKEN: 'xapp-1',
  SMTP_URL: 'smtp://127.0.0.1:1',
  TEAMS_SEARCH: 'http://127.0.0.1:1/workflow',
};

const degradedFor10m = { health: { status: 'Degraded', lastTransitionTime: timestamp(Date.now() - 600_000) } };
/** The Applications that a text names. Each is called like `search-prod`. */
const namedIn = (text: string) => [...new Set(text.match(/\b[a-z]+-(prod|staging|dev|lib)\b/g))].sort();

test.concurrent("the example gives each of twelve teams its own issues, and no other's", async (context) => {
  expect([TEAMS.length, EXAMPLE.trimEnd().split('\n').length < 35]).toEqual([12, true]);
  const stage = await setStage(context);
  const [mail, pagerduty] = [await stage.startMail(), stage.own(await startFakePagerDuty())];
  const example = parse(EXAMPLE);
  for (const team of TEAMS) example.teams[team].pager.pagerduty.url = pagerduty.url;
  const { token, appToken, apiUrl } = stage.slack;
  const config = { ...example, slack: { token, appToken, apiUrl } };

  // Production has the label on its Namespace. Staging is as degraded, but has the longer timer.
  const lib = (name) => ({
    sync: { status: 'Unknown' },
    conditions: [
      {
        type: 'ComparisonError',
        message: `the renderer refused ${name}/app.cue: licence expired`,
        lastTransitionTime: timestamp(Date.now() - 3_600_000),
      },
    ],
  });
  for (const team of TEAMS) {
    await stage.api.create(namespace(`${team}-prod`, { team }));
    await stage.addApp(`${team}-prod`, { labels: { env: 'prod' }, status: degradedFor10m });
    await stage.addApp(`${team}-staging`, { labels: { team }, status: degradedFor10m });
    await stage.addApp(`${team}-lib`, { labels: { team }, status: lib(`${team}-lib`) });
  }
  await stage.addApp('stray-prod', { labels: { env: 'prod' }, status: degradedFor10m });
  await stage.addApp('search-dev', { labels: { team: 'search', env: 'dev' }, sync: 'OutOfSync', driftFor: '0s' });
  const driftbell = await stage.run(config, { env: { ...ENV, SMTP_URL: mail.smtpUrl } });

  const chatOf = (team) => {
    const { channel } = (example.teams[team]?.chat ?? example.receivers.platform).slack;
    return stage.slack.messages.filter((message) => message.channel === channel).map(textOf);
  };
  const untilChat = (team, length) =>
    waitFor(`${team}'s chat`, () => chatOf(team).length === length, { timeout: 60_000 });
  await waitFor('the pages', () => pagerduty.incidents.length === 24, { timeout: 60_000 });
  for (const team of TEAMS) {
    await untilChat(team, 2);
    expect(namedIn(chatOf(team).join())).toEqual([`${team}-lib`, `${team}-prod`]);
    expect(namedIn(JSON.stringify(pagerduty.incidentsOf(team)))).toEqual([`${team}-lib`, `${team}-prod`]);
  }
  await untilChat('platform', 1);
  expect(namedIn(chatOf('platform').join())).toEqual(['stray-prod']);
  expect(await scrape(driftbell)).toMatchObject({
    'driftbell_team_open_issues{team="search",severity="critical"}': 2,
    'driftbell_team_open_issues{team="search",severity="warning"}': 1,
    'driftbell_team_open_issues{team="",severity="critical"}': 2,
    'driftbell_open_issues{reason="HealthDegraded",severity="critical"}': 13,
  });
  const listed = await driftbell.issues('team=search');
  expect(namedIn(JSON.stringify(listed))).toEqual(['search-dev', 'search-lib', 'search-prod', 'search-staging']);
  expect(listed.map(({ team }) => team)).toEqual(Array(5).fill('search'));

  // A click on the rollup in one team's channel acknowledges that team's page, and no other.
  await waitFor('Socket Mode', () => stage.slack.sockets().length > 0);
  const rollup = stage.slack.messages.find((message) => textOf(message).includes('search-lib'))!;
  await stage.slack.click(rollup, { waitMs: 60_000 });
  const takenPages = () => pagerduty.incidents.filter(({ status }) => status === 'acknowledged');
  await waitFor('the acknowledgement', () => takenPages().length > 0 && textOf(rollup).includes('Taken by'));

  const good = configOf(driftbell);
  const refusal = await reload(driftbell, { ...good, routes: [{ to: ['team.caht'] }] });
  expect(JSON.stringify(refusal)).toMatch(/routes\[0\]\.to\[0\]: unknown receiver .*did you mean .*team\.chat/);

  // The old config still routes: a new label on the Namespace moves the issue.
  const key = `default/health/Application/${stage.namespace}/data-prod`;
  const { firstSeen } = await stage.untilIssue('data-prod', 'open');
  await stage.api.patch(namespace('data-prod'), { metadata: { labels: { team: 'growth' } } });
  await untilChat('growth', 3);
  await waitFor('the old message', () =>
    chatOf('data').some((text) => text.includes('Closed (moved to another team)')),
  );
  await waitFor('the new page', () => pagerduty.incidentsOf('growth').length === 3);
  expect(pagerduty.incidentsOf('data').map(({ status }) => status)).toEqual(['triggered', 'triggered']);

  await reload(driftbell, { ...good, digests: [{ ...good.digests[0], schedule: '*/3 * * * * *' }] });
  const [explained] = JSON.parse((await driftbell.cli('explain', key, '-o', 'json')).stdout).issues;
  expect(explained).toMatchObject({ team: 'growth', firstSeen: new Date(firstSeen).toISOString() });
  expect(explained.route.why[0]).toBe('Its team is growth, from the label team on Namespace data-prod in default.');
  expect(explained.timer.text).toContain('rules.HealthDegraded.overrides[0] (labels.env=prod) sets the timer to 5m');

  const digests = await waitFor(
    'a digest for each team',
    async () => {
      const byAddress = new Map((await mail.messages()).map(({ to, text }) => [to.join(), text]));
      return byAddress.size === 12 && byAddress;
    },
    { timeout: 60_000 },
  );
  const unusual = { data: [], growth: ['data-prod', 'growth-prod'], search: ['search-dev', 'search-prod'] };
  for (const team of TEAMS) {
    const expected: string[] = [`${team}-lib`, ...(unusual[team] ?? [`${team}-prod`])];
    expect(namedIn(digests.get(`${team}@example.com`)!)).toEqual(expected.sort());
  }
  expect(stage.slack.messages.map(textOf).join()).not.toContain('Resolved');
  expect(namedIn(JSON.stringify(takenPages()))).toEqual(['search-lib']);
});

test.concurrent('scan finds teams and applies overrides', async () => {
  const items = [
    namespace('shop', { team: 'payments' }),
    application('shop', { labels: { env: 'prod' }, status: degradedFor10m }),
    application('till', { labels: { team: 'search' }, status: degradedFor10m }),
  ];
  const files = { 'teams.yaml': EXAMPLE, 'objects.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) };
  const args = ['scan', '-f', 'objects.json', '-o', 'json', '--config', 'teams.yaml'];
  expect(JSON.parse((await runCli(args, { files, env: ENV })).stdout).issues).toMatchObject([
    { subject: { name: 'shop' }, team: 'payments', severity: 'critical', state: 'open' },
    { subject: { name: 'till' }, team: 'search', severity: 'warning', state: 'pending' },
  ]);
});

test.concurrent('each command in docs/teams.md prints what the page shows, with the config above it', async () => {
  const page = readFileSync('docs/teams.md', 'utf8');
  const examples = page.split('```yaml\n').slice(1);
  expect(examples).toHaveLength(3);
  for (const example of examples) {
    const files = { 'teams.yaml': example.split('```')[0] };
    const commands = [...example.matchAll(/^\$ driftbell (.*)\n([^$`]+)/gm)];
    expect(commands.length).toBeGreaterThan(1);
    for (const [, command, shown] of commands) {
      const { stdout, stderr } = await runCli([...command.split(' '), '--config', 'teams.yaml'], { files, env: ENV });
      expect(stderr + stdout.replace(/^Issue: .*\n/, '')).toBe(shown);
    }
  }
});
