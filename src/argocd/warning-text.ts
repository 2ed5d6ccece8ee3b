import { hash } from 'node:crypto';
import { fields, text, type Fields } from '../lib/fields.ts';
import { groupBy } from '../lib/multimap.ts';
import type { Violation } from '../model/admission.ts';
import type { ErrorTextMode } from '../model/settings.ts';
import { parseWarning } from './admission-text.ts';
import { withoutText } from './error-class.ts';
import { mayQuoteSecret, scrubKnownText } from './policy-text.ts';
import { suppliedWithinLimits } from './supplied-values.ts';
import { CUT, valueMask } from './value-mask.ts';

/** This is about the version that the probe asked for, not about the manifest. */
const DEPRECATED_API = /^\S+ \w+ is deprecated in v\d/;

/** Where a message may quote a secret, even values that are ordinary words are cut. */
function withoutWords(message: string, values: Set<string>): string {
  return message.replace(/[^\s"'`<>()[\]=,]+/g, (word) =>
    values.has(word) || values.has(word.slice(0, -1)) ? CUT : word,
  );
}

/** A webhook's warning names no policy, so its id comes from its wording, without the parts that vary by object. */
function idOf({ engine, policy, message }: Violation, objectName: string): string {
  const wording = message
    .replace(/"[^"]*"|'[^']*'|<[^<>]*>/g, '#')
    .split(' ')
    .map((word) => (/[\d…]/.test(word) || word.split(/[/:,]/).includes(objectName) ? '#' : word));
  // A namespace can move to another Pod Security level or version, and it is still the same objection.
  const name = engine === 'Pod Security' ? '' : policy || wording.join(' ');
  return hash('sha1', `${engine} ${name}`, 'hex').slice(0, 8);
}

/** The Warning headers about an object, scrubbed, by policy. `application` is the one that deploys the object. */
export function readWarnings(
  headers: string[],
  object: Fields,
  application: Fields,
  mode: ErrorTextMode = 'scrubbed',
): Map<string, Violation[]> {
  const texts = headers.filter((header) => !DEPRECATED_API.test(header));
  if (texts.length === 0) return new Map();
  const supplied = suppliedWithinLimits(object, application);
  const mask = supplied && valueMask(supplied);
  const values = new Set(supplied?.values.map((value) => value.text).filter(Boolean));
  const violations = texts.flatMap(parseWarning).map((violation) => {
    if (!mask) return withoutText(violation);
    const message = scrubKnownText(violation.message, mask);
    return { ...violation, message: mayQuoteSecret(violation.message) ? withoutWords(message, values) : message };
  });
  const byPolicy = groupBy(violations, (violation) => idOf(violation, text(fields(object.metadata).name) ?? ''));
  return mode === 'withheld' ? new Map([...byPolicy].map(([id, each]) => [id, each.map(withoutText)])) : byPolicy;
}
