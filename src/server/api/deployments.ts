import { z } from '@hono/zod-openapi';
import { DEPLOYMENT_STATES } from '../../model/deployment.ts';
import { MaybeText, Next, Subject, Texts, Time } from './issue-schemas.ts';
import { Cursor, Limit, MATCHING, matchIn, matchParameters, once } from './requests.ts';
import { route, type Route } from './route.ts';

const PROGRESS = {
  state: z.enum(DEPLOYMENT_STATES),
  cause: MaybeText.describe('Why it is not deploying, or has failed'),
  endedAt: Time.nullable(),
  link: MaybeText,
};

const Application = z.object({
  ...Subject.shape,
  ...PROGRESS,
  team: MaybeText,
  project: MaybeText,
  error: MaybeText,
  images: Texts,
  imageChanges: z.array(z.object({ from: MaybeText, to: MaybeText })),
  startedAt: Time.nullable(),
});

const Deployment = z
  .object({
    id: z.string(),
    repoURL: MaybeText,
    chart: MaybeText,
    revision: z.string(),
    rollback: z.boolean(),
    ...PROGRESS,
    initiatedBy: MaybeText,
    commit: z.object({ author: z.string(), message: z.string() }).nullable(),
    seenAt: Time,
    healthy: z.int(),
    total: z.int(),
    uncompared: z.int(),
    applications: z.array(Application),
    omitted: z.int(),
  })
  .openapi('Deployment');

export const DEPLOYMENT_ROUTES: Route[] = [
  route(
    {
      method: 'get',
      path: '/deployments',
      operationId: 'listDeployments',
      summary: 'A page of deployments, the latest first',
      description: MATCHING,
      query: matchParameters({
        since: once.optional().describe('A duration, a date or a time. By default, 7d'),
        limit: Limit,
        cursor: Cursor,
      }),
      answer: z.object({ deployments: z.array(Deployment), since: Time, next: Next }),
    },
    (backend, { query }) => {
      const { since, limit, cursor } = query;
      return backend.deployments({ match: matchIn(query), since, limit, cursor });
    },
  ),
];
