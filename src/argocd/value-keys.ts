/** Everything under these fields is a value, wherever they are: in a source, a template or the record of a sync. */
const HOLDS_VALUES = /^(values|valuesObject|data|stringData|substitute|elements|elementsYaml|commonAnnotations)$/;
const HOLDS_PAIRS = /^(env|parameters|fileParameters|extVars|tlas)$/;
const HOLDS_PATCHES = /^(patch|patches|patchesStrategicMerge|patchesJson6902|templatePatch)$/;
const PUBLIC_FIELD =
  /^(name|namespace|kind|group|targetNamespace|releaseName|project|path|chart|valueFiles|valuesFiles?|repoURL|url|server|targetRevision|version)$/;

const CREDENTIAL_NAME =
  /pass|pwd|secret|token|credential|(?:api|access|private|licen[sc]e|signing|encryption).?key|dsn|(?:^|[._-])pin/i;
const REFERENCE_NAME = /^existing|(?:name|ref|path|file|enabled)$/i;
/** What is under these keys is no setting, however plain it reads. */
const MAY_HOLD_SECRET = /login|user|auth|key|salt|seed|phrase|code|cookie|hash|cred|pw|^(?:string)?data$/i;
const ADDRESS_KEY = /(?:url|host|addr|address|endpoint)$/i;

/** What a key says about the value under it. */
export type Key = {
  isCredential: boolean;
  mayHoldSecret: boolean;
  holds?: 'values' | 'pairs' | 'patches';
  isPublic: boolean;
};

function namesCredential(key: string): boolean {
  return CREDENTIAL_NAME.test(key) && !REFERENCE_NAME.test(key);
}

export function readKey(key: string): Key {
  // No real key is this long, so what is under it gets the most care.
  if (key.length > 253) return { isCredential: true, mayHoldSecret: true, isPublic: false };
  const isCredential = namesCredential(key);
  return {
    isCredential,
    mayHoldSecret: isCredential || (MAY_HOLD_SECRET.test(key) && !ADDRESS_KEY.test(key)),
    holds: HOLDS_VALUES.test(key)
      ? 'values'
      : HOLDS_PAIRS.test(key)
        ? 'pairs'
        : HOLDS_PATCHES.test(key)
          ? 'patches'
          : undefined,
    isPublic: PUBLIC_FIELD.test(key),
  };
}
