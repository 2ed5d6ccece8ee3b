import { z } from 'zod';
import {
  duration,
  flag,
  glob,
  globOver,
  interval,
  listOf,
  listOrNone,
  mapping,
  optionalKeys,
  orEmpty,
  text,
  timezone,
} from '../lib/schema.ts';
import { CUSTOM_CATEGORY } from '../model/custom-rule.ts';
import { SEVERITIES } from '../model/issue.ts';
import { parseSelector } from '../model/selector.ts';
import { MATCH_KEYS } from '../model/settings.ts';
import { CATEGORIES } from '../rules/registry.ts';

/** Reasons depend on the custom rules, so reasons.ts checks them once the whole config is read. */
export const MatchSchema = mapping({
  ...optionalKeys(MATCH_KEYS, listOf(glob)),
  severity: listOf(globOver('severity', SEVERITIES)).optional(),
  category: listOf(globOver('category', [...CATEGORIES, CUSTOM_CATEGORY])).optional(),
  labels: z.record(text, listOf(glob)).optional(),
  selector: listOf(text.refine(parseSelector, 'is not a label selector; write it like "env!=dev,!legacy"')).optional(),
});

/** Slack mentions people by ID, never by name. Its own `<@U…>` spelling is accepted too. */
const mention = text
  .transform((typed) => typed.replace(/^<?[@!]?(subteam\^)?|>$/g, ''))
  .pipe(
    z
      .string()
      .regex(
        /^(here|channel|[UWS][A-Z0-9]{2,20})$/,
        'must be here, channel, or the ID of a Slack user (U…) or group (S…)',
      ),
  );

const timeOfDay = text.regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'must be a time of day, like "22:00"');

const QuietHours = mapping({
  from: timeOfDay,
  to: timeOfDay,
  timezone: timezone.default('UTC'),
  weekends: flag.default(false),
  holdCritical: flag.default(false),
}).refine(({ from, to }) => from.padStart(5, '0') !== to.padStart(5, '0'), 'needs from and to to differ');

export const RouteSchema = mapping({
  match: orEmpty(MatchSchema, {}),
  to: listOrNone(text),
  continue: flag.default(false),
  mention: listOf(mention).optional(),
  remindEvery: interval.optional(),
  escalate: mapping({ after: duration, to: listOf(text), mention: listOf(mention).optional() }).optional(),
  quietHours: QuietHours.optional(),
});

export const StormSchema = mapping({
  after: text
    .regex(/^[1-9]\d{0,5}$/, 'must be a whole number from 1 to 999999')
    .transform(Number)
    .default(5),
  per: interval.prefault('1m'),
});
