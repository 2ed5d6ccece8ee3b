import { createHmac } from 'node:crypto';
import { z } from 'zod';
import { ROLES, type OidcSettings, type Role, type WebSettings } from '../config/web.ts';
import { fitsAny } from '../lib/glob.ts';
import { MINUTE } from '../lib/time.ts';
import { addSignIn, newSecret, readSignIn, removeSignIn } from '../store/sign-ins.ts';
import type { App } from './app.ts';

export const LINK_LASTS = 10 * MINUTE;

type Person = { name: string; role: Role };

const Shell = z.object({ from: z.literal('shell'), name: z.string(), role: z.enum(ROLES) });
const Provider = z.object({
  from: z.literal('oidc'),
  name: z.string(),
  subject: z.string(),
  groups: z.array(z.string()),
  issuer: z.string(),
});
const Stored = z.object({
  at: z.number(),
  grant: z.union([Shell, Provider, z.object({ from: z.literal('token'), proof: z.string() })]),
});

/** Why someone may sign in. Their role is worked out from it for each request, so a reload takes effect at once. */
export type Grant = z.infer<typeof Shell> | z.infer<typeof Provider> | { from: 'token'; token: string };

type Kind = Parameters<typeof readSignIn>[1];

function isIn(globs: string[], groups: string[]): boolean {
  const including = globs.filter((glob) => !glob.startsWith('!'));
  const excluding = globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  if (groups.some((group) => fitsAny(excluding, group))) return false;
  // Only a `*` lets in someone whose groups the provider does not tell.
  return including.includes('*') || groups.some((group) => fitsAny(globs, group));
}

export function roleOfGroups({ viewers, operators }: OidcSettings, groups: string[]): Role | undefined {
  if (isIn(operators, groups)) return 'operator';
  return isIn(viewers, groups) ? 'viewer' : undefined;
}

function personOf(grant: Grant, { tokens, oidc }: WebSettings): Person | undefined {
  if (grant.from === 'shell') return { name: grant.name, role: grant.role };
  if (grant.from === 'token') {
    const known = tokens.find(({ token }) => token === grant.token);
    return known && { name: known.name, role: known.role };
  }
  const role = oidc?.issuer === grant.issuer ? roleOfGroups(oidc, grant.groups) : undefined;
  return role && { name: grant.name, role };
}

/** Names a token in Redis. Without the secret, which is not stored, a guess at the token cannot be tried on it. */
function proofOf(token: string, secret: string): string {
  return createHmac('sha256', secret).update(token).digest('base64url');
}

async function add({ redis, config }: App, kind: Kind, grant: Grant, lasts: number): Promise<string> {
  const secret = newSecret();
  const stored = grant.from === 'token' ? { from: grant.from, proof: proofOf(grant.token, secret) } : grant;
  const owner = `${grant.from} ${grant.from === 'oidc' ? grant.subject : personOf(grant, config.web)?.name}`;
  await addSignIn(redis, kind, secret, { owner, lasts, value: { at: Date.now(), grant: stored } });
  return secret;
}

async function read(app: App, kind: Kind, secret: string): Promise<{ at: number; grant: Grant } | undefined> {
  const { data } = Stored.safeParse(await readSignIn(app.redis, kind, secret));
  if (!data) return undefined;
  const { at, grant } = data;
  if (grant.from !== 'token') return { at, grant };
  const known = app.config.web.tokens.find(({ token }) => proofOf(token, secret) === grant.proof);
  return known && { at, grant: { from: 'token', token: known.token } };
}

/** The path and query of a link that signs one browser in. */
export async function createLink(app: App, grant: Grant): Promise<{ path: string; expiresAt: Date }> {
  const code = await add(app, 'link', grant, LINK_LASTS);
  return { path: `/sign-in?code=${code}`, expiresAt: new Date(Date.now() + LINK_LASTS) };
}

/** Whom a link would sign in. Asking does not use it up. */
export async function personOfLink(app: App, code: string): Promise<Person | undefined> {
  const link = await read(app, 'link', code);
  return link && personOf(link.grant, app.config.web);
}

/** Returns the session's secret. */
export function startSession(app: App, grant: Grant): Promise<string> {
  return add(app, 'session', grant, app.config.web.sessionLasts);
}

/** Returns the secret of a new session, to the first who asks. */
export async function useLink(app: App, code: string): Promise<string | undefined> {
  const link = await read(app, 'link', code);
  return link && (await removeSignIn(app.redis, 'link', code)) ? startSession(app, link.grant) : undefined;
}

export async function personOfSession(app: App, secret: string): Promise<Person | undefined> {
  const { web } = app.config;
  const session = await read(app, 'session', secret);
  return session && Date.now() < session.at + web.sessionLasts ? personOf(session.grant, web) : undefined;
}

export async function endSession({ redis }: App, secret: string): Promise<void> {
  await removeSignIn(redis, 'session', secret);
}
