import type { Config } from '../../config/schema.ts';
import { UserError } from '../../lib/user-error.ts';
import { destinationName } from '../../model/destination.ts';
import type { Matchable, RoutingLabels, Severity } from '../../model/issue.ts';
import type { Matcher } from '../../model/settings.ts';
import { ofTeam } from '../../model/teams.ts';
import { overridden } from '../../rules/overrides.ts';
import { definitionOf, ruleSettingsOf, reasonsOf } from '../../rules/registry.ts';
import { issueWithKey, snapshot, type App } from '../app.ts';
import { routeOfIssue, routeReport, type RouteReport } from './route.ts';
import { overrideLine } from './team.ts';

type RouteTest = { issue: Matchable; report: RouteReport };

export type RouteTestJson = RouteReport & {
  issue: Pick<Matchable, 'severity' | 'reason' | 'category' | 'subject'> & RoutingLabels;
};

export function routeTestJson({ issue, report }: RouteTest): RouteTestJson {
  const { severity, reason, category, subject, routingLabels } = issue;
  return { issue: { severity, reason, category, subject, ...routingLabels }, ...report };
}

/** What the matcher leaves out is as in an ordinary drift issue, or follows from the reason. */
function imaginedIssue(matcher: Matcher, config: Config): Matchable {
  const { labels = {}, selector, ...fields } = matcher;
  if (selector) throw new UserError('An issue has labels, and no selector. Give each like labels.env=prod.');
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
  const about = {
    subject: {
      cluster: one('cluster') ?? config.clusters[0]?.name ?? '',
      kind: one('kind') ?? 'Application',
      namespace: one('namespace') ?? 'argocd',
      name: one('name') ?? 'example',
    },
    routingLabels: {
      team: one('team') ?? ofTeam(labels, config.teamLabel)?.[0],
      project: one('project'),
      destination: destination?.includes('://') ? destinationName({ server: destination }) : destination,
      destinationNamespace: one('destinationNamespace'),
      labels: Object.fromEntries(Object.entries(labels).map(([label, [value = '']]) => [label, value])),
    },
  };
  const definition = definitionOf(reason, config);
  const configured = overridden(ruleSettingsOf(config, reason), reason, about).severity;
  return {
    reason,
    category: category ?? definition.category,
    severity: (one('severity') as Severity | undefined) ?? configured ?? definition.severity,
    ...about,
  };
}

function withOverride(issue: Matchable, report: RouteReport, config: Config): RouteTest {
  const line = overrideLine(issue, config);
  return { issue, report: line ? { ...report, why: [line, ...report.why] } : report };
}

/** Where an issue with these values would go. It needs no store. */
export function testRoute(config: Config, matcher: Matcher): RouteTest {
  const issue = imaginedIssue(matcher, config);
  const context = { members: [], cache: new Map(), settings: config, silences: [], now: Date.now() };
  const teamFrom = matcher.team ? undefined : issue.subject;
  const isOff = overridden(ruleSettingsOf(config, issue.reason), issue.reason, issue).enabled === false;
  // Without overrides, the question is where it would go if the rule were on.
  if (isOff && ruleSettingsOf(config, issue.reason).overrides)
    return withOverride(
      issue,
      { receivers: [], routes: [], why: ['The rule is off for it, so there would be no issue.'] },
      config,
    );
  return withOverride(issue, routeReport({ ...issue, teamFrom, receivers: [] }, context), config);
}

export async function testRouteOfKey(app: App, key: string): Promise<RouteTest> {
  const engine = await snapshot(app);
  const issue = issueWithKey(engine, key);
  return withOverride(issue, routeOfIssue(issue, engine, Date.now()), app.config);
}
