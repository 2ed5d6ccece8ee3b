import {
  LogLevel,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebAPIRequestError,
  WebClient,
  type Logger,
  type WebClientOptions,
} from '@slack/web-api';
import { DeliveryError, type SendFailure } from '../channel.ts';
import { TIMEOUT_MS, wasNeverSent } from '../http.ts';
import { refusesBody } from '../post-json.ts';
import { cureFor, meaningOf, type Meaning } from './errors.ts';
import { slackFetch } from './fetch.ts';

export type SlackAccess = { token: string; apiUrl: string };

/** The SDK logs to the console, and its lines can quote tokens and socket tickets. We report failures ourselves. */
export const SILENT: Logger = {
  debug() {},
  info() {},
  warn() {},
  error() {},
  setLevel() {},
  setName() {},
  getLevel: () => LogLevel.ERROR,
};

/** For when Slack throttles without saying how long. Its limits count per minute. */
const DEFAULT_WAIT_SECONDS = 60;
const LONGEST_WAIT_SECONDS = 3600;

/** Left alone, the SDK waits for ever and resends after a dropped connection, which duplicates posts. */
export function oneAttemptOptions(apiUrl: string): WebClientOptions {
  return {
    slackApiUrl: apiUrl,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    timeout: TIMEOUT_MS,
    fetch: slackFetch,
    allowAbsoluteUrls: false,
  };
}

export function webClient({ token, apiUrl }: SlackAccess): WebClient {
  return new WebClient(token, { ...oneAttemptOptions(apiUrl), logger: SILENT });
}

/** Slack's own error code. The SDK puts a whole body there when it is not JSON, as from a proxy. */
export function slackCode(error: unknown): string | undefined {
  return error instanceof WebAPIPlatformError && /^\w{1,80}$/.test(error.data.error ?? '')
    ? error.data.error
    : undefined;
}

export class SlackError extends DeliveryError {
  readonly meaning: Meaning;

  constructor(message: string, meaning: Meaning, failure: SendFailure) {
    super(message, failure);
    this.meaning = meaning;
  }
}

function failureOf(meaning: Meaning, method: string, waitSeconds: number): SendFailure {
  if (meaning === 'throttled')
    return { kind: meaning, method, retryAfterMs: Math.min(waitSeconds, LONGEST_WAIT_SECONDS) * 1000 };
  if (meaning === 'ambiguous' || meaning === 'transient' || meaning === 'lost') return { kind: meaning };
  const isAboutReceiver = meaning === 'permanent' || meaning === 'closed' || meaning === 'archived';
  return isAboutReceiver ? { kind: 'permanent' } : { kind: 'permanent', isAboutMessage: true };
}

/** The message is built from codes alone, because the texts of lower layers can quote the token. */
export function slackFailure(method: string, error: unknown): SlackError {
  const failed = (cause: string, meaning: Meaning, seconds = DEFAULT_WAIT_SECONDS): SlackError =>
    new SlackError(`Slack ${method}: ${cause}`, meaning, failureOf(meaning, method, seconds));

  if (error instanceof WebAPIRateLimitedError) return failed('rate limited', 'throttled', error.retryAfter);
  if (error instanceof WebAPIHTTPError) {
    const status = error.statusCode;
    const refusal = refusesBody(status) ? 'message' : 'permanent';
    return failed(`HTTP ${status}`, status >= 500 ? 'ambiguous' : status === 408 ? 'transient' : refusal);
  }
  if (error instanceof WebAPIPlatformError) {
    const code = slackCode(error);
    if (!code) return failed('unreadable answer', 'ambiguous');
    const cure = cureFor(code);
    return failed(cure ? `${code}; ${cure}` : code, meaningOf(code), error.data.response_metadata?.retryAfter);
  }
  if (error instanceof WebAPIRequestError) {
    const original: NodeJS.ErrnoException = error.original;
    // Node refuses a header that it cannot send.
    if (original.name === 'TypeError') return failed('invalid request; check the token and the API URL', 'permanent');
    const code = original.code === 'ABORT_ERR' ? 'TimeoutError' : (original.code ?? original.name);
    return wasNeverSent(original)
      ? failed(`cannot connect (${code})`, 'transient')
      : failed(`no answer (${code})`, 'ambiguous');
  }
  // The SDK gives a 429 with no usable Retry-After no type of its own.
  if (error instanceof Error && error.message.startsWith('Retry header')) return failed('rate limited', 'throttled');
  return failed('no answer', 'ambiguous');
}
