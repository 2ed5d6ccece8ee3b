/** One YAML document or JSON value of a file: its data, or why it has none. Lines count from the start of the file. */
export type Document = { line: number } & ({ data: unknown } | { problem: string });

export function countLines(text: string): number {
  let lines = 0;
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) lines++;
  return lines;
}

/** A parser takes far longer to fail than to succeed. */
const MOST_BROKEN = 1000;
const TOO_BROKEN = `${MOST_BROKEN} documents before this one are broken, so the rest of the file is not read`;

/** Parses each piece of a file alone, so that a broken one costs only itself. */
export function parseEach(pieces: string[], parse: (piece: string, line: number) => Document[]): Document[] {
  const documents: Document[] = [];
  let line = 1;
  let broken = 0;
  for (const piece of pieces) {
    if (broken >= MOST_BROKEN) return [...documents, { line, problem: TOO_BROKEN }];
    for (const document of parse(piece, line)) {
      documents.push(document);
      if ('problem' in document) broken++;
    }
    line += countLines(piece);
  }
  return documents;
}
