import { getBorderCharacters, table } from 'table';
import { plainLine } from '../channels/text.ts';

export type OutputFlags = { output: 'table' | 'json' };

export function print(text: string): void {
  process.stdout.write(text.endsWith('\n') ? text : `${text}\n`);
}

export function printJson(value: unknown): void {
  // JSON.stringify leaves C1 controls and bidi overrides as they are, and a terminal obeys them.
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  print(JSON.stringify(value, undefined, 2).replace(/[\u007f-\u009f\p{Bidi_Control}]/gu, escape));
}

export function tableText(rows: string[][]): string {
  const layout = {
    border: getBorderCharacters('void'),
    columnDefault: { paddingLeft: 0, paddingRight: 2 },
    drawHorizontalLine: (): boolean => false,
  };
  return table(
    rows.map((row) => row.map(plainLine)),
    layout,
  ).replace(/ +$/gm, '');
}
