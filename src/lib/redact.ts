import { escapeRegExp } from './regexp.ts';

const MASK = '[redacted]';
const SLACK_TOKEN = /\b(?:xox[a-z]|xapp)[-.][\w.-]+/g;
/** Runs to the authority's last "@", as people leave "@" and "#" unescaped in passwords. */
const URL_CREDENTIALS = /(?<=:\/\/)[^\s/]+(?=@)/g;

/** Returns a function that masks the given secrets, anything shaped like a Slack token, and credentials in URLs. */
export function redactor(secrets: readonly string[]): (text: string) => string {
  const spellings = secrets
    .filter((secret) => secret !== '')
    .flatMap((secret) => [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)])
    // Longest first, so that a secret which contains another is masked whole.
    .sort((a, b) => b.length - a.length)
    .map(escapeRegExp);
  const known = spellings.length > 0 ? new RegExp(spellings.join('|'), 'g') : undefined;
  return (text) => (known ? text.replace(known, MASK) : text).replace(SLACK_TOKEN, MASK).replace(URL_CREDENTIALS, MASK);
}

export function secretsOfUrl(url: string | undefined): string[] {
  if (!url) return [];
  const { password, searchParams } = new URL(url);
  const inQuery = [...searchParams].filter(([key]) => /pass|secret|token|key$/i.test(key)).map(([, value]) => value);
  return [password, decodeURIComponent(password), ...inQuery];
}
