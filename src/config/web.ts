import { z } from 'zod';
import { duration, listOf, listOrNone, mapping, oneOf, orEmpty, text, webUrl } from '../lib/schema.ts';
import { MINUTE } from '../lib/time.ts';

export const ROLES = ['viewer', 'operator'] as const;

/** A viewer may read everything. An operator may also act. */
export type Role = (typeof ROLES)[number];

const Token = mapping({
  name: text.max(100, 'is longer than 100 characters'),
  token: text.regex(/^[!-~]+$/, 'must be plain ASCII with no spaces; make one with "openssl rand -hex 32"'),
  role: oneOf('role', ROLES).default('viewer'),
});

/** Two tokens may share a name, so that one can replace the other without a gap. */
const Tokens = z.array(Token).superRefine((tokens, context) => {
  for (const [index, { token }] of tokens.entries()) {
    const first = tokens.findIndex((other) => other.token === token);
    const message = `is the same as the token of ${tokens[first]?.name}; give each its own`;
    if (first < index) context.addIssue({ code: 'custom', path: [index, 'token'], message });
  }
});

const Groups = orEmpty(listOrNone(text), []);

const Oidc = mapping({
  issuer: webUrl,
  clientId: text,
  clientSecret: text.optional(),
  viewers: Groups,
  operators: Groups,
  groupsClaim: text.default('groups'),
  scopes: listOf(text).optional(),
}).refine(
  ({ viewers, operators }) => viewers.length + operators.length > 0,
  "lets nobody in; list groups under viewers or operators, or '*' for everyone",
);
export type OidcSettings = z.output<typeof Oidc>;

const Origin = webUrl
  .refine((url) => new URL(url).pathname === '/', 'cannot have a path; give Driftbell a host of its own')
  .transform((url) => new URL(url).origin);

export const WebSection = orEmpty(
  mapping({
    url: Origin.optional(),
    tokens: orEmpty(Tokens, []),
    oidc: orEmpty(Oidc.optional(), undefined).optional(),
    sessionLasts: duration.refine((ms) => ms >= MINUTE, 'must be at least 1m').prefault('12h'),
  }).refine(({ url, oidc }) => url !== undefined || !oidc, {
    path: ['oidc'],
    error: 'needs web.url, to which the provider sends people back',
  }),
  {},
);
export type WebSettings = z.output<typeof WebSection>;

export function secretsOfWeb({ tokens, oidc }: WebSettings): (string | undefined)[] {
  return [...tokens.map(({ token }) => token), oidc?.clientSecret];
}
