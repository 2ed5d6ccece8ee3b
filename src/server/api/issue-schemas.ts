import { z } from '@hono/zod-openapi';
import { BASES } from '../../model/evidence.ts';
import { ISSUE_STATES, RESOLUTIONS, SEVERITIES } from '../../model/issue.ts';

// These describe what views/json.ts gives. A test holds real answers against them.

export const Time = z.iso.datetime();
export const Texts = z.array(z.string());
export const MaybeText = z.string().nullable();
const Severity = z.enum(SEVERITIES);
export const Next = MaybeText.describe('The `cursor` of the next page, or null on the last');

export const Subject = z
  .object({ cluster: z.string(), kind: z.string(), namespace: z.string(), name: z.string() })
  .openapi('Subject');

export const Link = z.object({ text: z.string(), url: z.string() }).openapi('Link');

export const NotChecked = z
  .array(z.object({ what: z.string(), why: z.string(), harmless: z.literal(true).optional() }).openapi('NotChecked'))
  .describe('What Driftbell cannot see, and where there may therefore be issues that are not listed');

const Value = z.union([z.string(), z.number()]).optional();

const ChangedField = z.object({
  path: z.string().describe('A JSON pointer'),
  label: z.string(),
  change: z.enum(['set', 'removed']),
  from: Value,
  to: Value,
  manager: MaybeText,
  at: Time.nullable(),
});

const DriftedResource = z.object({
  group: z.string(),
  kind: z.string(),
  namespace: z.string(),
  name: z.string(),
  prune: z.literal(true).optional(),
  fields: z.array(ChangedField),
  moreFields: z.int().optional(),
  basis: z.enum(BASES).optional(),
  ignoredFields: z.int().optional(),
  missing: z.literal(true).optional(),
  unread: z.string().optional().describe('Why there are no fields to show'),
  plural: z.string().optional(),
});

const IgnoreRules = z.object({
  rules: z.int(),
  system: z.int(),
  pointers: z.int(),
  jq: z.int(),
  managers: z.int(),
  kinds: Texts,
  respectedBySync: z.boolean(),
});

const Evidence = z.object({
  resources: z.array(DriftedResource),
  total: z.int(),
  gitMoved: z.boolean(),
  ignoreRules: IgnoreRules.nullable(),
});

export const ISSUE_FIELDS = {
  key: z.string().describe('Such as prod/drift/Application/argocd/shop. It stays when the reason changes'),
  category: z.string(),
  reason: z.string(),
  severity: Severity,
  state: z.enum(ISSUE_STATES),
  subject: Subject,
  team: MaybeText,
  teams: Texts.describe("Its team, and those of a rollup's members"),
  project: MaybeText,
  labels: z.record(z.string(), z.string()),
  destination: z.object({ cluster: MaybeText, namespace: MaybeText }).nullable(),
  source: z.object({ repoURL: MaybeText, revision: MaybeText }).nullable(),
  sources: z.array(z.object({ repoURL: MaybeText, chart: MaybeText, revision: MaybeText, hydratedFrom: MaybeText })),
  summary: z.string(),
  action: z.string(),
  details: Texts,
  evidence: Evidence.nullable().describe('For a drift issue, the changed fields'),
  links: z.array(Link),
  firstSeen: Time,
  firstSeenExact: z.boolean().describe('If false, it may have begun earlier'),
  affected: z.int().describe('How many objects a rollup stands for, and otherwise 1'),
  recurrences: z.int(),
  coveredBy: MaybeText.describe('The key of the issue that explains it, and is announced in its place'),
  ack: z.object({ by: z.string(), name: MaybeText, at: Time }).nullable(),
  snoozedUntil: Time.nullable(),
  silencedBy: MaybeText,
  resolvedAt: Time.nullable(),
  resolution: z.enum(RESOLUTIONS).nullable(),
};

export const Issue = z.object(ISSUE_FIELDS).openapi('Issue');

export const RouteReport = z.object({
  receivers: Texts,
  routes: z.array(z.int()).describe('The position of each route in the configuration'),
  why: Texts,
});
