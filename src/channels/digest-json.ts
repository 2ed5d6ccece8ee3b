import type { Digest, DigestSection } from '../model/digest.ts';
import { issueJson } from '../model/issue-json.ts';

export function digestJson({ from, to, opened, stillOpen, resolved, ...rest }: Digest): object {
  const section = ({ total, issues }: DigestSection): object => ({
    total,
    issues: issues.map((issue) => issueJson(issue, to)),
  });
  const sections = { opened: section(opened), stillOpen: section(stillOpen), resolved: section(resolved) };
  return { from: new Date(from), to: new Date(to), ...sections, ...rest };
}

export const boundedDigestJson = digestJson;
