import { eventually } from './wait.ts';

/**
 * Reads the issues until none about Driftbell itself is pending. On a slow machine, one 429 from Slack or one slow
 * connection adds such an issue for a moment.
 */
export function settled(read: () => Promise<any[]>) {
  return eventually(async () => {
    const issues = await read();
    const passing = issues.find(({ category, state }) => category === 'self' && state === 'pending');
    if (passing) throw new Error(`${passing.reason} is still pending`);
    return issues;
  });
}
