import type { Story } from '../model/issue.ts';

const GIST_LENGTH = 180;

/** The layers that Argo CD wraps around a cause. */
const WRAPPING =
  /(ComparisonError|Failed to load (target|live) state|failed to generate manifest for source \d+ of \d+|Manifest generation error \(cached\)|Failed to compare desired state to live state|failed to calculate diff( from cache)?|error calculating server side diff|Failed (last )?sync attempt to \S+|one or more [a-z ]+, reason|error when patching): |rpc error: code = \w+ desc = /g;

/** The cause for the summary, and the rest of a long one as a detail. */
export function explained(message: string | undefined): Required<Pick<Story, 'why' | 'details'>> {
  const cause = message?.replace(WRAPPING, '').replace(/\.$/, '') ?? '';
  if (cause.length <= GIST_LENGTH) return { why: cause && `: ${cause}`, details: [] };
  const gist = cause.slice(0, GIST_LENGTH).replace(/ \S{0,30}$|[\ud800-\udbff]$/, '');
  return { why: `: ${gist}…`, details: [cause] };
}
