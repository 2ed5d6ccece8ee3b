export { eventually, sleep, waitFor } from '../../scripts/rig/wait.ts';
