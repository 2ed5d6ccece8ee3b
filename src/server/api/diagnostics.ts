import { z } from '@hono/zod-openapi';
import { readStatus, type Status } from '../../app/status.ts';
import { UserError } from '../../lib/user-error.ts';
import { matcherText } from '../../model/match.ts';
import { WATCH_STATES } from '../../model/watch.ts';
import { iso } from '../../views/json.ts';
import { Issue, Link, MaybeText, NotChecked, RouteReport, Texts, Time } from './issue-schemas.ts';
import { matchIn, matchParameters, once, parameters } from './requests.ts';
import { route, type Route } from './route.ts';

const Watch = z.object({
  kind: z.string(),
  namespace: MaybeText,
  state: z.enum(WATCH_STATES),
  since: Time,
  why: MaybeText,
  objects: z.int(),
});

const Cluster = z.object({
  name: z.string(),
  blind: MaybeText.describe('Why Driftbell cannot see all that it should there, or null if it can'),
  lastEventAt: Time.nullable(),
  watches: z.array(Watch),
});

const StatusAnswer = z
  .object({
    ok: z.boolean().describe('There are no problems, so an empty list of issues is good news'),
    problems: Texts.describe('Each reason why the list of issues cannot be trusted'),
    now: Time,
    clusters: z.array(Cluster),
    stuck: z.array(z.object({ part: z.string(), stage: z.string() })),
    notChecked: NotChecked,
    failingReceivers: z.array(z.object({ name: z.string(), since: Time, failures: z.int(), error: z.string() })),
    reloadRefused: z.boolean().describe('The replica that answers runs on an older configuration'),
  })
  .openapi('Status');

function statusJson(status: Status): object {
  const { problems, stuck, notChecked } = status;
  const clusters = status.clusters.map(({ name, blind = null, lastEventAt, watches }) => ({
    name,
    blind,
    lastEventAt: iso(lastEventAt),
    watches: watches.map(({ namespace = null, why = null, ...watch }) => ({
      ...watch,
      since: iso(watch.since),
      namespace,
      why,
    })),
  }));
  const failingReceivers = status.failingReceivers.map(({ name, since, failures, error }) => ({
    name,
    since: iso(since),
    failures,
    error,
  }));
  const summary = { ok: problems.length === 0, problems, now: iso(status.now) };
  return { ...summary, clusters, stuck, notChecked, failingReceivers, reloadRefused: status.isReloadRefused };
}

const RouteTest = z.object({
  issue: z.object({
    ...Issue.pick({ severity: true, reason: true, category: true, subject: true }).shape,
    team: z.string().optional(),
    project: z.string().optional(),
    destination: z.string().optional(),
    destinationNamespace: z.string().optional(),
    labels: Issue.shape.labels.optional(),
  }),
  ...RouteReport.shape,
});

const Message = z.object({
  status: z.string(),
  title: z.string(),
  body: MaybeText,
  links: z.array(Link),
  problem: MaybeText.describe('Why the template or a link failed'),
  text: z.string().describe('The whole message as plain text'),
});

const NO_ISSUE = 'No pending or open issue has the key';

export const DIAGNOSTIC_ROUTES: Route[] = [
  route(
    {
      method: 'get',
      path: '/status',
      operationId: 'getStatus',
      summary: 'Whether Driftbell itself works',
      answer: StatusAnswer,
    },
    async (_, { c }) => statusJson(await readStatus(c.var.app, c.env.instance.health)),
  ),
  route(
    {
      method: 'get',
      path: '/route-test',
      operationId: 'testRoute',
      summary: 'Where an issue would go',
      description: 'Give the `key` of a stored issue, or one value for each of some keys of a `match`.',
      query: matchParameters({ key: once.optional() }),
      answer: RouteTest,
      notFound: NO_ISSUE,
    },
    async (backend, { query }) => {
      const [{ key }, match] = [query, matchIn(query)];
      if (key !== undefined && matcherText(match))
        throw new UserError('key: give it or the keys of a match, not both.');
      return backend.testRoute(key === undefined ? { match } : { key });
    },
  ),
  route(
    {
      method: 'get',
      path: '/template-preview',
      operationId: 'previewTemplate',
      summary: 'The message that a template and the links give',
      query: parameters({
        template: once.optional().describe('By default, the standard message'),
        issue: once.optional().describe('The key of a stored issue. By default an example, open and then resolved'),
      }),
      answer: z.object({ messages: z.array(Message) }),
      notFound: NO_ISSUE,
    },
    (backend, { query }) => backend.previewTemplate(query),
  ),
];
