import { setFlagsFromString } from 'node:v8';
import { loadConfig, secretsOf, type ConfigFlags } from '../config/load.ts';
import { consoleWarningsTo, createLog } from '../runtime/log.ts';
import type { Role } from '../service/instance.ts';
import { startService, type Setup } from '../service/service.ts';

export async function run(options: ConfigFlags & { role: Role }): Promise<void> {
  function read(): Setup {
    const config = loadConfig(options);
    return { config, log: createLog({ level: config.log.level, secrets: secretsOf(config) }) };
  }

  // Left alone, V8 lets the heap reach four times its live size between full collections.
  setFlagsFromString('--heap-growing-percent=25');
  // It also learns that Redis's replies live long, and then keeps every row in them until the next full collection.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const setup = read();
  console.warn = consoleWarningsTo(setup.log);
  const stopped = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  // Signals take turns, so one that comes during the start or a reload is neither lost nor run beside it.
  let turn = startService(setup, options.role);
  let isStopping = false;
  process.on('SIGHUP', () => {
    if (isStopping) return;
    turn = turn.then((service) => service.reload(read).then(() => service));
    // A failed start is reported below.
    turn.catch(() => {});
  });
  await turn;
  await stopped;
  isStopping = true;
  await (await turn).stop();
}
