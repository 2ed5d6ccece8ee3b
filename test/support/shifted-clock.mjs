// Loaded with --import, this moves a process's date by CLOCK_SHIFT_MS, or by the number that the file CLOCK_SHIFT_FILE
// holds at the moment. Time still passes at its usual rate.
import { readFileSync } from 'node:fs';

const { CLOCK_SHIFT_MS, CLOCK_SHIFT_FILE } = process.env;
const readShift = () => Number(CLOCK_SHIFT_FILE ? readFileSync(CLOCK_SHIFT_FILE, 'utf8') : CLOCK_SHIFT_MS);
let shift = readShift();
if (CLOCK_SHIFT_FILE) setInterval(() => (shift = readShift()), 100).unref();
const realNow = Date.now;

Date.now = () => realNow() + shift;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], newTarget),
});
