import { abridged, SECTIONS, type Digest } from '../model/digest.ts';

const MOST_LISTED = 50;

/** Renders the fullest form of the digest that `fits`. Totals stay true however few rows are listed. */
export function fitDigest<T>(digest: Digest, render: (digest: Digest) => T, fits: (rendered: T) => boolean): T {
  const lists = [...SECTIONS.map((name) => digest[name].issues), digest.notChecked, digest.coverage?.gaps ?? []];
  const all = Math.min(Math.max(...lists.map((list) => list.length)), MOST_LISTED);
  let [most, tooMany] = [0, Infinity];
  let fullest: T | undefined;
  // From few rows upwards, so that a form far over the limit is never rendered.
  while (most < all && most + 1 < tooMany) {
    const rows = Math.min(2 * most + 1, all, Math.floor((most + tooMany) / 2));
    const rendered = render(abridged(digest, rows));
    if (fits(rendered)) [most, fullest] = [rows, rendered];
    else tooMany = rows;
  }
  return fullest ?? render(abridged(digest, 0));
}
