import { failed, ok, warning, type Check } from '../../model/check.ts';
import { httpRequest } from '../http.ts';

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

/** Any request to the workflow itself could run it, so only its server is asked. */
export function checkWorkflow(receiver: string, url: string): Promise<Check> {
  const name = `${receiver}: Microsoft Teams`;
  return httpRequest(new URL(url).origin, { method: 'HEAD' }).then(
    (answer) => {
      answer.destroy();
      return checkUrl(name, url);
    },
    ({ code }: NodeJS.ErrnoException) => failed(name, `cannot connect (${code})`, 'Check its URL and the network.'),
  );
}
