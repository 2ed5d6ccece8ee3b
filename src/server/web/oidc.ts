import * as client from 'openid-client';
import type { Grant } from '../../app/sign-in.ts';
import { httpRequest } from '../../channels/http.ts';
import type { OidcSettings } from '../../config/web.ts';
import { fields, text, texts, type Fields } from '../../lib/fields.ts';
import { shortLine } from '../../lib/text.ts';
import { MINUTE } from '../../lib/time.ts';
import { readText } from '../../net/body.ts';

/** What ties the provider's answer to the browser that asked for it. */
type Attempt = { state: string; nonce: string; verifier: string };

const TIMEOUT_SECONDS = 5;
const DISCOVER_EVERY = 10 * MINUTE;
const MOST_BYTES = 1024 * 1024;

/** Node's own fetch would pass by the proxy. */
const providerFetch: client.CustomFetch = async (url, { method, headers, body, signal }) => {
  const form = body instanceof URLSearchParams ? body.toString() : undefined;
  const answer = await httpRequest(url, { method, headers, body: form, signal });
  const content = await readText(answer, MOST_BYTES);
  if (content === undefined) throw new Error(`its answer is over ${MOST_BYTES} bytes`);
  const received = Object.entries(answer.headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Response(content || null, { status: answer.statusCode, headers: received });
};

/** Basic is the default of the standard, and so of a client that was registered with no choice made. */
function authenticationWith(secret: string | undefined): client.ClientAuth {
  if (!secret) return client.None();
  return (provider, ...rest) => {
    const takesBasic = provider.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true;
    return (takesBasic ? client.ClientSecretBasic : client.ClientSecretPost)(secret)(provider, ...rest);
  };
}

const discovered = new WeakMap<OidcSettings, { at: number; provider: Promise<client.Configuration> }>();

/** A failure is not kept, so sign-in works again as soon as the provider does. */
function providerOf(settings: OidcSettings): Promise<client.Configuration> {
  const known = discovered.get(settings);
  if (known && performance.now() - known.at < DISCOVER_EVERY) return known.provider;
  const { issuer, clientId, clientSecret } = settings;
  const provider = client.discovery(new URL(issuer), clientId, undefined, authenticationWith(clientSecret), {
    timeout: TIMEOUT_SECONDS,
    [client.customFetch]: providerFetch,
    // Without TLS, only its signature says that an ID token is the provider's.
    execute: issuer.startsWith('http:') ? [client.allowInsecureRequests, client.enableNonRepudiationChecks] : [],
  });
  discovered.set(settings, { at: performance.now(), provider });
  provider.catch(() => discovered.delete(settings));
  return provider;
}

export async function begin(settings: OidcSettings, callback: string): Promise<{ url: URL; attempt: Attempt }> {
  const provider = await providerOf(settings);
  // Some providers refuse a request for a scope that they do not have.
  const hasGroups = provider.serverMetadata().scopes_supported?.includes('groups');
  const scopes = settings.scopes ?? ['profile', 'email', ...(hasGroups ? ['groups'] : [])];
  const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
  const url = client.buildAuthorizationUrl(provider, {
    redirect_uri: callback,
    scope: [...new Set(['openid', ...scopes])].join(' '),
    state,
    nonce,
    code_challenge: await client.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
  });
  return { url, attempt: { state, nonce, verifier } };
}

/** A claim's name may have dots of its own, as a URL does. Otherwise they lead into it, as in `realm_access.roles`. */
function groupsIn(claims: Fields, name: string): string[] | undefined {
  const value = claims[name] ?? name.split('.').reduce<unknown>((within, key) => fields(within)[key], claims);
  return value === undefined ? undefined : texts([value].flat());
}

function nameIn(claims: Fields): string | undefined {
  return [claims.preferred_username, claims.email, claims.name].map((each) => text(each)?.trim()).find(Boolean);
}

/** `answer` is the callback's URL, as the browser was sent to it. None of the provider's tokens is kept. */
export async function finish(
  settings: OidcSettings,
  answer: URL,
  { state, nonce, verifier }: Attempt,
): Promise<Extract<Grant, { from: 'oidc' }>> {
  const { issuer, groupsClaim } = settings;
  const provider = await providerOf(settings);
  const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
  const tokens = await client.authorizationCodeGrant(provider, answer, checks);
  let claims: Fields = tokens.claims() ?? {};
  const subject = String(claims.sub);
  if (!(groupsIn(claims, groupsClaim) && nameIn(claims)) && provider.serverMetadata().userinfo_endpoint)
    claims = { ...(await client.fetchUserInfo(provider, tokens.access_token, subject)), ...claims };
  const name = shortLine(nameIn(claims) ?? subject, 100);
  return { from: 'oidc', issuer, subject, name, groups: groupsIn(claims, groupsClaim) ?? [] };
}

/** For the log. openid-client's own messages are general, and the cause that it wraps says what to mend. */
export function causeOf(error: unknown): string {
  const { message, cause, error: code, error_description: description } = fields(error);
  const inner = cause instanceof Response ? `HTTP ${cause.status}` : cause instanceof Error && cause.message;
  const { expected, attribute } = fields(cause);
  const found = attribute === 'issuer' && `${text(fields(fields(cause).body).issuer)} is not ${text(expected)}`;
  const challenge = Array.isArray(cause) && fields(fields(cause[0]).parameters).error;
  return shortLine(texts([message, code, description, inner, found, challenge]).join(': '), 500);
}
