import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkConfig } from '../../../src/app/check-config.ts';
import { matcherOf } from '../../../src/app/matcher.ts';
import { loadConfig } from '../../../src/config/load.ts';
import { fileSaver } from '../../support/scan.ts';

const save = fileSaver();
const fileOf = (content) => join(save({ 'driftbell.yaml': content }), 'driftbell.yaml');
const load = (content) => loadConfig({ config: fileOf(content) }, {});

const RULE = `customRules:
  - name: TracksHead
    kind: Application
    when: object.spec.source.targetRevision == 'HEAD'
`;
const WINDOW = `maintenance:
  - schedule: '0 2 * * 2'
    duration: 2h
    timezone: Europe/Berlin
`;

test.each([
  [RULE.replace('==', '='), ':4: customRules[0].when: is not valid CEL at character 35'],
  [RULE.replace('object.', 'app.'), ':4: customRules[0].when: Unknown variable: app'],
  [RULE.replace(/when: .*/, 'when: !has(object.spec.source)'), ':4: put quotes around a value that starts with "!"'],
  [RULE.replace('.source', '.?source'), "a default, as in object.spec.?project.orValue('')"],
  [RULE.replace("'HEAD'", "'HEAD' and true"), 'the operators are ==, !=, &&, || and !'],
  [RULE.replace(" == 'HEAD'", ".matches('v\\d')"), 'put r before the quotes of a pattern'],
  [RULE.replace("'HEAD'", 'now'), 'an expression has no clock'],
  [RULE.replace("'HEAD'", "'HEAD' ? true : false"), 'put quotes around the whole expression'],
  [WINDOW.replace("'0 2 * * 2'", '*/5 * * * *'), ':2: not valid YAML; put quotes around the schedule'],
  [RULE.replace(/ +when: .*/, ''), ':2: customRules[0].when: is required'],
  [
    RULE.replace('Application', 'Aplication'),
    ':3: customRules[0].kind: unknown kind "Aplication"; did you mean "Application"?',
  ],
  [RULE.replace('Application', 'Pod'), ':3: customRules[0].kind: Pods are not kept'],
  [RULE.replace('TracksHead', 'OutOfSync'), ':2: customRules[0].name: is a built-in reason'],
  [RULE.replace('TracksHead', 'tracks/head'), ':2: customRules[0].name: must be a capital'],
  [RULE + RULE.replace('customRules:\n', ''), ':5: customRules[1].name: two rules are named "TracksHead"'],
  [
    `${RULE}routes: [{ match: { reason: TrackHead }, to: console }]`,
    ':5: routes[0].match.reason[0]: unknown reason "TrackHead"; did you mean "TracksHead"?',
  ],
  [`${RULE}rules: { TrackHead: { for: 1h } }`, ':5: rules: unknown key "TrackHead"; did you mean "TracksHead"?'],
  [
    `${RULE}    overrides: [{ match: { team: pya }, for: 1h }]\nteams: { pay: {} }`,
    ':5: customRules[0].overrides[0].match.team[0]: unknown team',
  ],
  [`${WINDOW}    match: { reason: TracksHead }`, ':5: maintenance[0].match.reason[0]: unknown reason "TracksHead"'],
  [WINDOW.replace('0 2 * * 2', '0 2 * 2'), ':2: maintenance[0].schedule: is not a cron schedule'],
  [WINDOW.replace('0 2 * * 2', '0 2 31 2 *'), ':2: maintenance[0].schedule: is not a cron schedule'],
  [WINDOW.replace('2h', '2'), ':3: maintenance[0].duration: 2 has no unit'],
  [WINDOW.replace('Berlin', 'Berln'), ':4: maintenance[0].timezone: is not a time zone'],
])('mistake %# is refused with its place and cause', (content, complaint) => {
  expect(() => load(content)).toThrow(complaint);
});

test.each([
  [WINDOW.replace('* 2', '* *').replace('2h', '2d'), 'in force all or nearly all of the time'],
  [WINDOW.replace('* 2', '* 2 *'), 'the first is seconds'],
  [WINDOW.replace('2 * *', '2 1-7 *'), 'starts on either'],
  [`${RULE}    summary: tracks {{ object.spec.source.targetRevision }}`, 'is shown as typed'],
])('config check warns of what is valid but seldom meant: %#', (content, warning) => {
  expect(checkConfig(load(content)).warnings).toEqual([expect.stringContaining(warning)]);
});

test.each(['0 2 * * *', '0 2 * * 2#1', '0 2 ? * TUE', '0 2 L * *', '@weekly'])(
  'config check has no warning for a window of 22 hours at %s',
  (schedule) => {
    const content = WINDOW.replace('0 2 * * 2', schedule).replace('2h', '22h');
    expect(checkConfig(load(content + RULE)).warnings).toEqual([]);
  },
);

test('a custom reason can be named in every match, and on the command line', () => {
  const match = 'match: { reason: TracksHead, category: custom }';
  const config = load(
    `${WINDOW}    ${match}\n${RULE}routes: [{ ${match}, to: console }]\ndigests: [{ ${match}, to: console }]`,
  );
  expect(matcherOf(['reason=TracksHead'], config)).toEqual({ reason: ['TracksHead'] });
  expect(() => matcherOf(['reason=TrackHead'], config)).toThrow('did you mean "TracksHead"?');
});

test('a Node.js that cannot load CEL is named as the cause, and still takes a config with no custom rule', () => {
  const feature = vi.spyOn(process.features, 'require_module', 'get').mockReturnValue(false);
  onTestFinished(() => feature.mockRestore());
  expect(() => load(RULE)).toThrow(':1: customRules: needs Node.js 22.12 or newer');
  expect(load(WINDOW).maintenance).toHaveLength(1);
});

test('CEL is loaded only by a config that has a custom rule', () => {
  // A debugger is told of every script, however it was loaded.
  const script = `
    const session = new (await import('node:inspector')).Session();
    const { loadConfig } = await import('./src/config/load.ts');
    let isLoaded = false;
    session.connect();
    session.on('Debugger.scriptParsed', ({ params }) => (isLoaded ||= params.url.includes('cel-js')));
    session.post('Debugger.enable');
    for (const config of process.argv.slice(1)) console.log(loadConfig({ config }, {}) && isLoaded);`;
  const args = ['--import', 'tsx', '--input-type=module', '-e', script, fileOf(WINDOW), fileOf(RULE)];
  expect(execFileSync(process.execPath, args, { encoding: 'utf8' })).toBe('false\ntrue\n');
}, 60_000);
