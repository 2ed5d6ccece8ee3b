import { stringify } from 'csv-stringify/sync';
import { plainLine } from '../lib/text.ts';

type Cell = string | number | null | undefined;

/** A header and what fills it. */
export type Columns<Row> = Record<string, (row: Row) => Cell>;

/** A text is one line, with an apostrophe before it if a spreadsheet would take it for a formula. */
export function csvText<Row>(columns: Columns<Row>, rows: Row[], hasHeader = true): string {
  const cells = rows.map((row) => Object.values(columns).map((cellOf) => cellOf(row)));
  return stringify(hasHeader ? [Object.keys(columns), ...cells] : cells, {
    escape_formulas: true,
    // Where the comma is the decimal mark, a spreadsheet splits at semicolons.
    quoted_match: /[; ]/,
    record_delimiter: 'windows',
    cast: { string: plainLine },
  });
}
