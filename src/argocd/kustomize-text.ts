// Kustomize tries each entry of `resources` as a file, and then as a folder or a repository. It reports both attempts,
// at every level: accumulation err='accumulating resources from 'ENTRY': AS A FILE': AS A FOLDER

const ATTEMPTS = "accumulation err='";
/** Version 3 lists the two attempts. This takes the first, unless the entry was a folder. */
const OLDER_ATTEMPTS =
  /accumulateFile error: "accumulating resources from '[^']{1,253}': ([^"]{1,500})" \* loader\.New error/;
const ENTRY = /^(?:accumulating|merging) resources from '([^']{1,1000})': /;
const AS_FOLDER =
  /': (?=must build at directory|got file |new root |recursed |couldn't make |failed to run |hit \w+ timeout|git cmd|trouble |cycle detected|security; |evalsymlink |error creating|no 'git' program)/g;
const NO_FOLDER = /^(?:must build at directory|got file |new root |evalsymlink |security; )/;
const LEVELS =
  /(?:accumulating (?:resources|components)|accumulateDirectory): "?|accumulating resources from '[^']{1,1000}': (?=MalformedYAMLError)|loader\.New "|must build at directory: not a valid directory: |(?:recursed (?:accumulation|merging) (?:of|from)|couldn't make target for) path '([^']{1,1000})': /g;

/** Only the last folder that it entered is worth naming. */
function withoutLevels(error: string): string {
  const folder = [...error.matchAll(LEVELS)].findLast(([, path]) => path)?.[1];
  const bare = error.replace(LEVELS, '');
  // A component's error is quoted.
  const rest = error.includes('accumulating components') ? bare.replace(/(?<!")"+$/, '') : bare;
  return folder && !rest.includes(folder) ? `${folder}: ${rest.replace(/^Error: /, '')}` : rest;
}

/** The attempt that explains the failure. Any other error is left as it is. */
export function kustomizeCause(error: string): string {
  const start = error.lastIndexOf(ATTEMPTS);
  if (start < 0) return OLDER_ATTEMPTS.exec(error)?.[1] ?? withoutLevels(error);
  const attempts = error.slice(start + ATTEMPTS.length);
  const [lead = '', entry = ''] = ENTRY.exec(attempts) ?? [];
  const [asFile = '', ...rest] = attempts.slice(lead.length).split(AS_FOLDER);
  const asFolder = rest.join("': ");
  const wasFolder = /must resolve to a file|URL is a git repository|is a directory/.test(asFile);
  const isFileError = asFolder === '' || asFile.startsWith('HTTP Error') || (NO_FOLDER.test(asFolder) && !wasFolder);
  const cause = isFileError ? asFile : withoutLevels(asFolder);
  const name = /^\w+:\/\/([^/]+)/.exec(entry)?.[1] ?? entry.replace(/^[./]+/, '');
  return cause.includes(name) ? cause : `${entry}: ${cause}`;
}
