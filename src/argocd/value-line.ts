/** These say where a patch goes, which is what its error is about. */
export const PATCH_ADDRESS = /^(op|path|from|target|apiVersion|kind|name|namespace)$/;
const ADDRESS = /^["']?(?:\/\S*|[a-z][a-z\d./-]*|[A-Z][A-Za-z]*)["']?$/;
const POINTER_IN_JSON = /"(?:path|from)": ?"\/[^"]{0,500}"/g;
const YAML_KEY = /^(?:- +)*(?:(["']?)([\w./-]{1,253})\1 ?:(?: +|$|(?=["'{[])))?/;

/** A line of YAML as it reads without the lines around it. `key` is undefined for a list item or a continuation. */
export type Line = {
  indent: number;
  content: string;
  key?: string;
  scalar: string;
  comment?: string;
  isBlock: boolean;
  isAddress: boolean;
  /** The ways in which it has been added. */
  added: number;
};

export function readLine(line: string, isPatch: boolean): Line {
  const content = (isPatch ? line.replace(POINTER_IN_JSON, '') : line).trim();
  const indent = line.length - line.trimStart().length;
  const found = YAML_KEY.exec(content);
  const key = found?.[2];
  const rest = content.slice(found?.[0].length);
  const closingQuote = /^["'{[]/.test(rest) ? rest.search(/["'}\]] +#/) + 1 || rest.length : 0;
  const hash = rest.startsWith('#') ? 0 : rest.indexOf(' #', Math.max(0, closingQuote - 1)) + 1 || -1;
  const scalar = (hash < 0 ? rest : rest.slice(0, hash)).trim();
  const comment = hash < 0 ? undefined : rest.slice(hash + 1);
  const isBlock = /^[|>][\d+-]{0,2}$/.test(scalar);
  const isAddress = isPatch && PATCH_ADDRESS.test(key ?? '') && ADDRESS.test(scalar);
  return { indent, content, key, scalar, comment, isBlock, isAddress, added: 0 };
}

const LINE_AS = { credentialText: 1, text: 2, comment: 4, credential: 8, guarded: 16, plain: 32 };

export function isFirst(line: Line, way: keyof typeof LINE_AS): boolean {
  const before = line.added;
  line.added |= LINE_AS[way];
  return line.added !== before;
}
