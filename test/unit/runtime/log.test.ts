import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('no secret or terminal control reaches stderr, by any path, and the last line outlives a kill', () => {
  const program = String.raw`
    import { createLog } from './src/runtime/log.ts';
    const secret = 'hun"ter/2';
    const log = createLog({ level: 'info', secrets: [secret, '', '","'] });
    log.debug('hidden');
    log.child({ bound: secret }).info({ [secret]: [{ deep: encodeURIComponent(secret) }] }, JSON.stringify({ secret }));
    log.error({ err: new Error('xoxb-12-abc at smtp://me:p@ss@mail/x') }, 'a\u001b[2J\u009bb\nc');
    const other = createLog({ level: 'info', secrets: ['hunter', 'a\nb'] });
    for (const text of ['a hunter', 'c\u009bd', '\nxoxb-1', JSON.stringify('a\nb')]) other.info(text);
    process.kill(process.pid, 'SIGKILL');`;
  const args = ['--import', 'tsx', '--input-type=module', '-e', program];
  const { stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });

  expect(stdout).toBe('');
  expect(stderr).not.toMatch(/hun|xoxb|p@ss/);
  const lines = stderr.trimEnd().split('\n');
  expect(lines.join('')).not.toMatch(/\p{Cc}/u);
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    {
      level: 'info',
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      bound: '[redacted]',
      '[redacted]': [{ deep: '[redacted]' }],
      msg: '{"secret":"[redacted]"}',
    },
    { level: 'error', err: { message: '[redacted] at smtp://[redacted]@mail/x' }, msg: 'a\u001b[2J\u009bb\nc' },
    ...['a [redacted]', 'c\u009bd', '\n[redacted]', '"[redacted]"'].map((msg) => ({ msg })),
  ]);
});
