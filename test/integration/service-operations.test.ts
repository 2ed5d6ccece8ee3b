// One test file, so that all of these share a control plane and wait at the same time.
import './operations/stalls.ts';
import './operations/health.ts';
import './operations/replicas.ts';
import './operations/dead-watcher.ts';
import './operations/clock.ts';
import './operations/custom-rules.ts';
import './operations/lost-keys.ts';
import './operations/history.ts';
