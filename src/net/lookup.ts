import { lookup, type LookupAddress } from 'node:dns';
import type { LookupFunction } from 'node:net';

type Answer = [NodeJS.ErrnoException | null, string | LookupAddress[], number?];

const pending = new Map<string, Promise<Answer>>();

/**
 * Requests for one name share the look-up that is under way. Node runs only two at a time, so a score of watches on a
 * name that resolves slowly would make every other name wait, Slack's too.
 */
export const sharedLookup: LookupFunction = (hostname, options, callback) => {
  const key = JSON.stringify([hostname, options]);
  const answer =
    pending.get(key) ??
    new Promise<Answer>((resolve) => lookup(hostname, options, (...got) => resolve(got))).finally(() =>
      pending.delete(key),
    );
  pending.set(key, answer);
  void answer.then((got) => callback(...got));
};
