import { setMaxListeners } from 'node:events';
import { loadConfig, secretsOf, type ConfigFlags } from '../config/load.ts';
import { createLog } from '../service/log.ts';
import { runService, type Role } from '../service/service.ts';

export async function run(options: ConfigFlags & { role: Role }): Promise<void> {
  const config = loadConfig(options);
  const log = createLog({ level: config.log.level, secrets: secretsOf(config) });
  const stopping = new AbortController();
  // Each cluster's watcher listens, and Node's warning past ten listeners is not a JSON line.
  setMaxListeners(0, stopping.signal);
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stopping.abort());
  await runService(config, options.role, log, stopping.signal);
  log.info('stopped');
}
