import { openApp } from '../app/app.ts';
import { testRoute, testRouteOfKey, type RouteTest } from '../app/explain/test-route.ts';
import { loadConfig, type ConfigFlags } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import { plainLine } from '../lib/text.ts';
import { matcherText } from '../model/match.ts';
import { matcherOf } from './flags.ts';
import { print, printJson, type OutputFlags } from './output.ts';

async function routeOf(words: string[], config: Config): Promise<RouteTest> {
  const [key] = words;
  const isKey = key !== undefined && words.length === 1 && key.includes('/') && !key.includes('=');
  return isKey ? testRouteOfKey(await openApp(config), key) : testRoute(config, matcherOf(words, config));
}

export async function routeTest(
  options: ConfigFlags & OutputFlags & { match?: string[] },
  ...words: string[]
): Promise<void> {
  const { issue, report } = await routeOf([...words, ...(options.match ?? [])], loadConfig(options));
  const { severity, reason, category, subject, routingLabels } = issue;
  if (options.output === 'json')
    return printJson({ issue: { severity, reason, category, subject, ...routingLabels }, ...report });
  const { labels = {}, ...fields } = { severity, reason, category, ...subject, ...routingLabels };
  const listed = (values: Record<string, string | undefined>): Record<string, string[]> =>
    Object.fromEntries(Object.entries(values).flatMap(([key, value]) => (value ? [[key, [value]]] : [])));
  const lines = [
    `Issue: ${matcherText({ ...listed(fields), labels: listed(labels) })}`,
    ...report.why,
    `Receivers: ${report.receivers.join(', ') || 'none'}`,
  ];
  print(lines.map(plainLine).join('\n'));
}
