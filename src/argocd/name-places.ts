import { anyOf } from '../lib/regexp.ts';

// Where an error gives the name of something else that an object's value may happen to equal, such as `nginx`.

const NAME = String.raw`[a-z\d][a-z\d.-]{0,252}`;

/** These come from a chart, from the cluster or from an Application's spec, and other messages show them anyway. */
export const PUBLIC_NAME = anyOf([
  String.raw`(?<=webhook ")${NAME}(?:": (?:failed to call webhook: )?Post "https://${NAME}[\w:/-]{0,200})?`,
  String.raw`(?<=no endpoints available for service ")${NAME}`,
  String.raw`(?<=missing in charts/ directory: )${NAME}(?:, ${NAME}){0,50}`,
  String.raw`(?<=no matches for kind ")[A-Z][A-Za-z\d]{0,62}" in version "${NAME}`,
  String.raw`(?<=clusters with this name: |references project |duplicate name: )${NAME}(?![\w.-])`,
]);

/** A host that a tool tried to reach. It may have been built from a value. */
export const HOST = anyOf([
  String.raw`\b[a-z]{2,10}://${NAME}(?::\d{1,5})?(?=[/"'\s?]|: |$)`,
  String.raw`(?<=\blookup |\bdial tcp |resolve host: |\bservice ")${NAME}`,
]);

/** Whether the word from `start` to `end` is only a part of a name such as `ingress-nginx.svc`. */
export function isInLongerName(text: string, start: number, end: number): boolean {
  const [before, after] = [text.slice(Math.max(0, start - 2), start), text.slice(end, end + 2)];
  return /^[a-z\d]+$/.test(text.slice(start, end)) && (/[a-z\d][.-]/.test(before) || /[.-][a-z\d]/.test(after));
}
