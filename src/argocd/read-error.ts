import type { Fields } from '../lib/fields.ts';
import { violationLine, type Violation } from '../model/admission.ts';
import type { ErrorText } from '../model/facts.ts';
import type { ErrorTextMode } from '../model/settings.ts';
import { parseDenials } from './admission-text.ts';
import { classOf, classWithoutHost } from './error-class.ts';
import { signaturesOf } from './error-signature.ts';
import { scrubPolicyText, upToDenial, WITHHELD } from './policy-text.ts';
import { bothEndsOf, headOf, MOST_READ, partToRead, scrub } from './scrub.ts';
import { suppliedWithinLimits } from './supplied-values.ts';
import { CUT, valueMasks, type Mask, type Masks } from './value-mask.ts';

const VIOLATIONS_KEPT = 5;
/** Once this much of an object's errors has been read, only the start of each further one is. */
const MOST_READ_IN_OBJECT = 2 * MOST_READ;
const READ_AFTER_THAT = 2048;

/** The one way by which an object's error texts get into its fact. */
export type ErrorReader = {
  /** Gives what may be kept of an error. `context` tells apart errors whose own text says too little. */
  (message: unknown, context?: string): ErrorText;
  /** The same message, for an error that is never rolled up. Signatures are the larger part of the cost. */
  unsigned(message: unknown): string;
  /** A policy's message about a resource of this kind, scrubbed. It must not be stored if `withholds` is set. */
  policyText(violation: Violation, kind: string | undefined): string;
  withholds: boolean;
};

/** What follows a refusal is a policy's free text, which takes more care than a tool's. */
function scrubError(raw: string, mask: Mask): string {
  const message = partToRead(raw);
  const lead = upToDenial(message);
  const [denial] = lead === message ? [] : parseDenials(message);
  if (!denial) return scrub(raw, mask);
  const kind = denial.resource?.kind ?? /\bSecret(?=[/:])/.exec(lead)?.[0];
  const lines = denial.violations.slice(0, VIOLATIONS_KEPT).map((violation) => {
    const text = scrubPolicyText(violation, kind, mask);
    if (violation.engine === 'Pod Security') return `${violation.rule} (${text})`;
    return lead.includes(violation.policy) ? text : violationLine({ ...violation, message: text });
  });
  return bothEndsOf(`${scrub(lead, mask)} ${lines.join('; ')}`.trim());
}

/** Null for an object with more values than we read. Any word of its errors may then be a secret. */
function masksOf(object: Fields): Masks | null {
  const supplied = suppliedWithinLimits(object);
  return supplied ? valueMasks(supplied) : null;
}

export function errorReader(object: Fields, mode: ErrorTextMode = 'scrubbed'): ErrorReader {
  // Most objects have no error, so their values are never indexed.
  let indexed: Masks | null | undefined;
  const masks = (): Masks | null => (indexed === undefined ? (indexed = masksOf(object)) : indexed);
  const withholds = mode === 'withheld';
  let left = MOST_READ_IN_OBJECT;
  const read = (whole: unknown, context: string, isSigned: boolean): ErrorText => {
    const raw = typeof whole === 'string' ? headOf(whole, left > 0 ? Infinity : READ_AFTER_THAT) : '';
    if (raw === '') return { message: '', signatures: undefined };
    left -= Math.min(raw.length, MOST_READ);
    const { all, secrets } = masks() ?? {};
    if (!all) return { message: classWithoutHost(scrubError(raw, (text) => text)), signatures: undefined };
    const message = scrubError(raw, all);
    const kept = withholds ? classOf(message) : message;
    if (!isSigned || !message) return { message: kept, signatures: undefined };
    // A signature keeps the settings. Otherwise it would depend on which words of an error the object happens to supply.
    const signed = secrets && message.includes(CUT) ? scrubError(raw, secrets) : message;
    return { message: kept, signatures: signaturesOf(`${signed} ${context}`.trim(), object) };
  };
  const policyText: ErrorReader['policyText'] = (violation, kind) => {
    const mask = masks()?.all;
    return mask ? scrubPolicyText(violation, kind, mask) : WITHHELD;
  };
  const unsigned = (message: unknown): string => read(message, '', false).message;
  return Object.assign((message: unknown, context = '') => read(message, context, true), {
    unsigned,
    policyText,
    withholds,
  });
}
