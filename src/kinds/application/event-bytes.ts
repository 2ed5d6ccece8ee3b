import { createHash } from 'node:crypto';
import { fields, parsedJson, text, time } from '../../lib/fields.ts';
import { refOf } from '../../model/facts.ts';

// Most events of an Application only say that Argo CD has compared it again. The API server writes keys in sorted order,
// so the metadata comes first and is short enough to parse. The rest is only hashed, but for the time of the comparison.

const START = Buffer.from('{"type":"MODIFIED","object":{');
const SPEC = Buffer.from(',"spec":{');
const RECONCILED_AT = Buffer.from('"reconciledAt":"');
/** With its closing quote. */
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"$/;
const TIME_LENGTH = 20;

/** What is read of an event without parsing all of it. */
export type EventBytes = {
  ref: string;
  resourceVersion: string;
  /** The value of the first key of that name after the metadata. */
  reconciledAt: number;
  /** Whether that key is the only one, and so cannot be a Helm value or the like in place of the status's. */
  isUnambiguous(): boolean;
  /** Of all but that value, and the `resourceVersion`, `generation` and `managedFields` that change with any update. */
  digest(): string;
};

/** Undefined for an event that is no update, or is laid out in another way. */
export function readEventBytes(line: Buffer): EventBytes | undefined {
  const specAt = START.equals(line.subarray(0, START.length)) ? line.indexOf(SPEC) : -1;
  const keyAt = specAt === -1 ? -1 : line.indexOf(RECONCILED_AT, specAt);
  if (keyAt === -1) return undefined;
  const [from, to] = [keyAt + RECONCILED_AT.length, keyAt + RECONCILED_AT.length + TIME_LENGTH];
  const written = line.toString('latin1', from, to + 1);
  const reconciledAt = TIME.test(written) ? time(written.slice(0, -1)) : undefined;
  // This parses only if the `spec` that was found is the object's own.
  const head = fields(parsedJson(`${line.toString('utf8', 0, specAt)}}}`));
  const metadata = fields(fields(head.object).metadata);
  const [name, namespace, resourceVersion] = [metadata.name, metadata.namespace, metadata.resourceVersion].map(text);
  if (reconciledAt === undefined || !name || !namespace || !resourceVersion) return undefined;
  metadata.resourceVersion = metadata.generation = metadata.managedFields = undefined;
  return {
    ref: refOf({ namespace, name }),
    resourceVersion,
    reconciledAt,
    isUnambiguous: () => !line.includes(RECONCILED_AT, to),
    digest: () =>
      createHash('sha256')
        .update(JSON.stringify(head))
        .update(line.subarray(specAt, from))
        .update(line.subarray(to))
        .digest('base64'),
  };
}
