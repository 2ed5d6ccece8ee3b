import type { Processes } from '../usage.ts';

/** Something that is being measured, and has listed the fleet. `readyMs` counts from the start of its process. */
export type Product = { processes: Processes; readyMs: number; stop: () => Promise<void> };
