import { once } from 'node:events';
import { get } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { MOST_CONNECTIONS } from '../../../src/server/connections.ts';
import { listen, type Reply } from '../../../src/server/http.ts';
import { waitFor } from '../../support/wait.ts';

test('2,000 slow clients are cut down to the cap, and lock out neither a probe nor a click in progress', async () => {
  let answerClick: ((reply: Reply) => void) | undefined;
  const handlers = {
    'GET /healthz': () => ({ status: 200 }),
    'POST /click': () => new Promise<Reply>((resolve) => (answerClick = resolve)),
  };
  const listener = await listen({ host: '127.0.0.1', port: 0 }, handlers, () => pino({ level: 'silent' }));
  onTestFinished(() => listener.close());
  const { port } = listener.address() as AddressInfo;

  let [open, timedOut] = [0, 0];
  async function slowClient() {
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    onTestFinished(() => void socket.destroy());
    await once(socket, 'connect');
    open++;
    socket.on('close', () => open--).on('data', () => timedOut++);
    socket.write('POST /click HTTP/1.1\r\nhost: x\r\ncontent-length: 200000\r\n\r\nx');
  }
  async function hundredMore() {
    await Promise.all(Array.from({ length: 100 }, slowClient));
    const [probe] = await once(get({ host: '127.0.0.1', port, path: '/healthz', agent: false }), 'response');
    expect(probe.resume().statusCode).toBe(200);
    await waitFor('the oldest to be closed', () => open < MOST_CONNECTIONS, { interval: 20 });
    expect(timedOut).toBe(0);
  }
  // Each click becomes the oldest connection. One click for all rounds would time out on a slow machine.
  for (let round = 0; round < 10; round++) {
    answerClick = undefined;
    const click = fetch(`http://127.0.0.1:${port}/click`, { method: 'POST', body: 'x' });
    const answer = await waitFor('the click to be read', () => answerClick, { interval: 20 });
    await hundredMore();
    await hundredMore();
    answer({ status: 200 });
    expect((await click).status).toBe(200);
  }
});
