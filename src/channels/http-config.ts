import { z } from 'zod';
import { secretsOfUrl } from '../lib/redact.ts';
import { flag, text } from '../lib/schema.ts';

type HttpReceiver = { url: string | string[]; secret?: string; headers?: Record<string, string> };

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const OWN_HEADER = /^(content-length|transfer-encoding|webhook-(id|timestamp|signature))$/i;

function namesComplaint(names: string[]): string | undefined {
  if (!names.every((name) => HEADER_NAME.test(name))) return 'has a bad header name; write each as "Name: value"';
  const own = names.find((name) => OWN_HEADER.test(name));
  return own && `cannot set ${own}, which Driftbell sets itself`;
}

/** Names are checked first and not quoted, since in `{ Authorization:abc }` the name holds the secret. */
export const headersSchema = z.preprocess(
  (value, context) => {
    const message = value && typeof value === 'object' ? namesComplaint(Object.keys(value)) : undefined;
    if (message) context.addIssue({ code: 'custom', message });
    return value;
  },
  z.record(z.string(), text.regex(/^[ -~]+$/, 'must be plain ASCII')),
);

/** These receivers are mostly inside the network, so they are reached directly unless they ask for the proxy. */
export const proxySchema = flag.optional();
export const PROXY_KEY: [string, string] = ['`false`', 'Whether to go through [the proxy](connecting.md#proxies).'];

/** A short value under a plain name, such as `X-Env: prod`, would mask that word in every log line. */
function isSecretHeader([name, value]: [string, string]): boolean {
  return /auth|key|token|secret|pass|cookie|signature/i.test(name) || value.length >= 16;
}

/** A hook's URL is often its only credential, so the whole of it counts. */
export function secretsOfEndpoint({ url, secret: signing, headers: sent = {} }: HttpReceiver): string[] {
  const values = Object.entries(sent)
    .filter(isSecretHeader)
    .flatMap(([, value]) => [value, value.replace(/^(bearer|basic) +/i, '')]);
  const urls = [url].flat();
  return [urls, urls.flatMap(secretsOfUrl), signing ?? [], values].flat();
}
