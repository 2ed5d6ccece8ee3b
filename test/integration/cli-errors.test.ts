import { describe, expect, test } from 'vitest';
import { keys } from '../../src/store/keys.ts';
import { freePort, startRedis } from '../support/cluster.ts';
import { runCli } from '../support/driftbell.ts';

const closedPort = await freePort();
const kubeconfig = JSON.stringify({
  clusters: [{ name: 'local', cluster: { server: `https://127.0.0.1:${closedPort}` } }],
  users: [{ name: 'local', user: { token: 'unused' } }],
  contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
  'current-context': 'local',
});

function driftbell(command: string, config: string, env: Record<string, string> = {}) {
  const files = { 'bell.yaml': config, kubeconfig };
  return runCli([...command.split(' '), '--config', 'bell.yaml'], { files, env });
}

function expectOneLine({ code, stdout, stderr }, line: RegExp) {
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(/^driftbell: .*\n$/);
  expect(stderr).toMatch(line);
}

describe('one line and exit 2', () => {
  const RUN = 'run --kubeconfig kubeconfig';

  test.each([
    ['a misspelt key', RUN, 'staleAfter: 1h\nrecievers: {}', /bell\.yaml.*2.*recievers/],
    ['a route to no receiver', 'config check', 'routes: [{ to: [nobody] }]', /nobody/],
    ['a missing kubeconfig', 'run', '', /kubeconfig/],
    [
      'an unreachable Redis',
      RUN,
      `redis: { url: "redis://:hunter2@127.0.0.1:${closedPort}" }`,
      /^(?!.*hunter2).*Redis at 127/,
    ],
    ['a store that is not running', 'issues', '', /not running.*driftbell run/],
    ['a digest for no one', 'digest --send', '', /no digests/],
    ['an owner with no name', 'ack some/key --by=', '', /--by/],
    ['a misspelt command', 'isues', '', /unknown command.*issues/],
  ])('for %s', async (_name, command, config, line) => {
    expectOneLine(await driftbell(command, config), line);
  });

  test('for a missing redis-server', async () => {
    expectOneLine(await driftbell(RUN, '', { PATH: '/nonexistent' }), /redis-server is on PATH.*install/);
  });

  test('for a port that is taken, and a store from a newer release', async ({ onTestFinished }) => {
    const redis = await startRedis();
    onTestFinished(redis.close);
    const config = `redis: { url: "${redis.url}" }\nhttp: { listen: "127.0.0.1:${redis.port}" }`;
    expectOneLine(await driftbell(RUN, config), /EADDRINUSE.*http\.listen/);
    await redis.cli('HSET', keys.meta, 'format', '99');
    expectOneLine(await driftbell('issues', config), /format 99.*Upgrade/);
  });
});

test('config check needs no server, and points out a receiver that nothing reaches', async () => {
  const config = 'receivers: { used: { console: {} }, spare: { console: {} } }\nroutes: [{ to: [used] }]';
  expect(await driftbell('config check', config)).toMatchObject({
    code: 0,
    stderr: '',
    stdout:
      'The configuration is valid: 1 cluster, 2 receivers, 1 route, 0 digests.\nNo route or digest names receiver spare.\n',
  });
});

test('a SIGHUP while the service is being loaded does not end the process', async () => {
  const hooks = `import { writeSync } from 'node:fs';
export function resolve(specifier, context, next) {
  if (specifier.startsWith('./run')) writeSync(1, 'sent ' + process.kill(process.pid, 'SIGHUP'));
  return next(specifier, context);
}`;
  const files = {
    'hooks.mjs': hooks,
    'register.mjs': `import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);`,
    'bell.yaml': 'recievers: {}',
  };
  const env = { NODE_OPTIONS: '--import ./register.mjs' };
  expect(await runCli(['run', '--config', 'bell.yaml'], { files, env })).toMatchObject({
    signal: null,
    stdout: expect.stringContaining('sent true'),
    stderr: expect.stringContaining('unknown key "recievers"'),
  });
});
