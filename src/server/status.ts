import type { Engine } from '../engine/engine.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Watcher } from '../watcher/watcher.ts';
import type { Health } from './health.ts';
import type { Handler } from './http.ts';

/** What the endpoints and the health check read of the instance that is running. */
export type InstanceStatus = {
  runtime: Runtime;
  health: Health;
  watchers: Watcher[];
  /** Absent in a process that only watches. The engine is undefined when its last evaluation was too long ago. */
  workers?: { currentEngine(): Engine | undefined; failingJobs(): string[] };
  onSignedClick: Handler;
};
