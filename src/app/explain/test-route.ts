import type { Config } from '../../config/schema.ts';
import { UserError } from '../../lib/user-error.ts';
import { destinationName } from '../../model/destination.ts';
import type { Matchable, Severity } from '../../model/issue.ts';
import type { Matcher } from '../../model/settings.ts';
import { definitionOf, overrideOf, reasonsOf } from '../../rules/registry.ts';
import { noSuchIssue, snapshot, type App } from '../app.ts';
import { routeOfIssue, routeReport, type RouteReport } from './route.ts';

export type RouteTest = { issue: Matchable; report: RouteReport };

/** What the matcher leaves out is as in an ordinary drift issue, or follows from the reason. */
function imaginedIssue(matcher: Matcher, config: Config): Matchable {
  const { labels = {}, ...fields } = matcher;
  const several = [...Object.values(fields), ...Object.values(labels)].find(
    (values) => values.length > 1 || /[*?{]/.test(values[0] ?? ''),
  );
  if (several)
    throw new UserError(`An issue has one value for each key, so give one in place of ${several.join(', ')}.`);
  const one = (key: keyof typeof fields): string | undefined => fields[key]?.[0];
  const category = one('category');
  const reason =
    one('reason') ??
    (category && category !== 'drift'
      ? reasonsOf(config).find((each) => definitionOf(each, config).category === category)
      : undefined) ??
    'OutOfSync';
  const destination = one('destination');
  return {
    reason,
    category: category ?? definitionOf(reason, config).category,
    severity:
      (one('severity') as Severity | undefined) ?? overrideOf(config, reason).severity ?? definitionOf(reason).severity,
    subject: {
      cluster: one('cluster') ?? config.clusters[0]?.name ?? '',
      kind: one('kind') ?? 'Application',
      namespace: one('namespace') ?? 'argocd',
      name: one('name') ?? 'example',
    },
    routingLabels: {
      team: one('team'),
      project: one('project'),
      destination: destination?.includes('://') ? destinationName({ server: destination }) : destination,
      destinationNamespace: one('destinationNamespace'),
      labels: Object.fromEntries(Object.entries(labels).map(([label, [value = '']]) => [label, value])),
    },
  };
}

/** Where an issue with these values would go. It needs no store. */
export function testRoute(config: Config, matcher: Matcher): RouteTest {
  const issue = imaginedIssue(matcher, config);
  const context = { members: [], cache: new Map(), settings: config, silences: [], now: Date.now() };
  return { issue, report: routeReport({ ...issue, receivers: [] }, context) };
}

export async function testRouteOfKey(app: App, key: string): Promise<RouteTest> {
  const engine = await snapshot(app);
  const issue = engine.issueIndex.byKey.get(key);
  if (!issue) throw noSuchIssue(key);
  return { issue, report: routeOfIssue(issue, engine, Date.now()) };
}
