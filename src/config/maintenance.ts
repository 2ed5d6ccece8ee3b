import { hash } from 'node:crypto';
import { z } from 'zod';
import { cron, interval, mapping, orEmpty, text, timezone } from '../lib/schema.ts';
import { MatchSchema } from './routing.ts';

/** A limit, because every issue is matched against every window. */
const MOST_WINDOWS = 500;

const Window = mapping({
  match: orEmpty(MatchSchema, {}),
  schedule: cron,
  duration: interval,
  timezone: timezone.default('UTC'),
  comment: text.max(500, 'is longer than 500 characters').optional(),
}).transform((window) => {
  const { match, schedule, timezone: zone } = window;
  return { ...window, key: hash('sha1', JSON.stringify([match, schedule, zone]), 'base64url').slice(0, 8) };
});

export const MaintenanceSchema = orEmpty(z.array(Window).max(MOST_WINDOWS, `has over ${MOST_WINDOWS} windows`), []);
