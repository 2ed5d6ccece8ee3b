import { whyItFailed } from '../lib/failure.ts';
import { SECTIONS, type Digest } from '../model/digest.ts';
import { noteAbout, type Issue, type NotChecked, type Subject } from '../model/issue.ts';
import { issueView } from './issue.ts';
import { issueJson } from './json.ts';

export function cannotBeShown(subject: Subject, what: string, error: unknown): NotChecked {
  return noteAbout(subject, `its ${what} cannot be shown: ${whyItFailed(error)}`);
}

/** An issue that cannot be put into words becomes a note, so that the others in its list are still shown. */
export function showable(all: Issue[], now: number): { issues: Issue[]; notChecked: NotChecked[] } {
  const notChecked: NotChecked[] = [];
  const issues = all.filter((issue) => {
    try {
      issueView(issue, now);
      issueJson(issue, now);
      return true;
    } catch (error) {
      notChecked.push(cannotBeShown(issue.subject, issue.reason, error));
      return false;
    }
  });
  return { issues, notChecked };
}

export function showableDigest(digest: Digest): Digest {
  return SECTIONS.reduce((rest, name) => {
    const { issues, notChecked } = showable(rest[name].issues, rest.to);
    return { ...rest, [name]: { ...rest[name], issues }, notChecked: [...notChecked, ...rest.notChecked] };
  }, digest);
}
