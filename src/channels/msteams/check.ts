import { ok, warning, type Check } from '../../model/check.ts';
import { checkServer } from '../check-server.ts';

const RETIRED_HOST = /\.(webhook\.office|logic\.azure)\.com$/;
const COPY_AGAIN = 'Copy the whole URL from a workflow that anyone may call.';

/** What the URL alone gives away. */
export function checkUrl(name: string, url: string): Check {
  const { hostname, searchParams } = new URL(url);
  const [, retired] = RETIRED_HOST.exec(hostname) ?? [];
  if (retired) return warning(name, `Microsoft has retired Teams webhooks on ${retired}.com`, COPY_AGAIN);
  if (hostname.endsWith('.powerplatform.com') && !searchParams.get('sig')) {
    return warning(name, 'its URL has no sig, so the workflow will ask for a sign-in', COPY_AGAIN);
  }
  return ok(name, 'its server answers; no card was posted');
}

export async function checkWorkflow(receiver: string, url: string): Promise<Check> {
  const server = await checkServer(`${receiver}: Microsoft Teams`, url);
  return server.status === 'ok' ? checkUrl(server.name, url) : server;
}
