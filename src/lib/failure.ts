import { UserError } from './user-error.ts';

export const OWN_FAILURE = 'Driftbell failed on it';

/**
 * Why something could not be checked, in words that may be shown and stored. Only a UserError gives its message:
 * any other may quote its input, and with it a secret.
 */
export function whyItFailed(error: unknown): string {
  if (error instanceof UserError) return error.message;
  if (!(error instanceof Error)) return OWN_FAILURE;
  const frames = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length) ?? '';
  const place = /[\w-]{1,80}\.[jt]s:\d+/.exec(frames)?.[0];
  return `${OWN_FAILURE} (${error.name}${place ? ` at ${place}` : ''})`;
}
