import { hash } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { entryOf } from '../history/entry.ts';
import { memoized } from '../lib/memo.ts';
import { OUTCOMES, type Course, type Entry, type Occurrence } from '../model/history.ts';
import { SEVERITIES } from '../model/issue.ts';
import { storedIssue } from './encoding.ts';

// An ended occurrence is stored twice: whole and compressed as a record, and as a short row of the index. A row starts
// with its position, so the index is in the order of ending, and a report reads nothing else.

const TIME_LENGTH = 9;
const REF_LENGTH = 16;
export const POSITION = { time: TIME_LENGTH, length: TIME_LENGTH + REF_LENGTH };

/** What most records hold. It is part of the store's format: with any change, no stored record can be read. */
const dictionary = Buffer.from(
  '"teamParts":{"memberKind":"Application","names":["keys":["recurrences":1,"previous":{"endedAt":"receivers":["' +
    'ComparisonError/comparison/SyncFailed/sync/HealthDegraded/health/critical"info"deleted"coveredBy":"teamFrom":{' +
    '"terms":{"teams":["ack":{"by":"via":"slack","at":"timeline":[{"what":"acknowledged"}],"unattendedSince":' +
    ', and auto-sync is off: it changed after this revision was synced, and self-heal is off, although auto-sync is on' +
    'Review the diff, then sync or commit the change.Sync to undo the change, or commit it to Git. differs from Git' +
    '"evidence":{"resources":[{"group":"apps","kind":"Deployment","fields":[{"path":"/spec/template/spec/containers/' +
    'replicas","label":"change":"set","from":"to":"manager":"kubectl-edit"}],"basis":"last-applied"}],"total":1,' +
    '"gitMoved":false}},"traits":{"project":"default","destination":"in-cluster","destinationNamespace":"labels":{' +
    '"app.kubernetes.io/"team":"audience":["coverKeys":[]}{"id":"default/drift/Application/argocd/","key":"version":' +
    '"scope":"application|","reason":"OutOfSyncManual","category":"drift","ruleSeverity":"warning","severity":' +
    '"warning","state":"resolved","subject":{"cluster":"kind":"Application","namespace":"argocd","name":"uid":"' +
    'beganWithNoTeam":true,"source":{"repoURL":"https://github.com/.git","revision":"firstSeen":"firstSeenExact":true,' +
    '"dueAt":"openedAt":"replayedTo":"affected":1,"clearSince":"resolution":"recovered","resolvedAt":' +
    '"story":{"what":" has been out of sync","why":"action":"details":["',
);

/** A record is small, and zlib's default buffers take longer to set up than to use. */
const ZLIB = { dictionary, windowBits: 13, memLevel: 4, chunkSize: 2048 };

/** The first byte of a compressed record. Until a worker has compressed it, a record is the issue's JSON. */
export const COMPRESSED = 1;

export function encodeRecord(occurrence: Occurrence): Buffer {
  return Buffer.concat([Buffer.of(COMPRESSED), deflateRawSync(storedIssue.encode(occurrence), ZLIB)]);
}

/** Undefined for one that is absent or corrupt. */
export function decodeRecord(record: Buffer | null | undefined): Occurrence | undefined {
  try {
    const json = record?.[0] === COMPRESSED ? inflateRawSync(record.subarray(1), ZLIB) : record;
    return storedIssue.decode(json?.toString());
  } catch {
    return undefined;
  }
}

/** The name of an occurrence's record. An ID may be hundreds of characters long. */
export function recordRefOf(id: string): string {
  return hash('sha1', id, 'base64url').slice(0, REF_LENGTH);
}

/** Sorts as text as it does as a time. */
export function timeText(at: number): string {
  return Math.max(0, Math.floor(at)).toString(36).padStart(TIME_LENGTH, '0');
}

export function positionOf(at: number, id: string): string {
  return timeText(at) + recordRefOf(id);
}

export function timeIn(position: string): number {
  return parseInt(position.slice(0, TIME_LENGTH), 36);
}

export function refIn(position: string): string {
  return position.slice(TIME_LENGTH, POSITION.length);
}

type Maybe<Value> = Value | null;

/** Times count from the opening, which makes them short. */
type StoredCourse = [outcome: number, severity: number, acknowledged: Maybe<number>, cleared: number, ended: number];

type StoredTimes = [
  course: StoredCourse,
  opened: number,
  firstSeen: number,
  isCovered: number,
  parts?: [team: string, StoredCourse][],
];

/** Reason, category, the subject's four parts, project, destination, its namespace and team. */
type StoredAbout = [string, string, string, string, string, string, ...Maybe<string>[]];

/** How many different parts of rows one reading remembers. */
const REMEMBERED = 50_000;

function storedCourse(course: Course, openedAt: number): StoredCourse {
  const { outcome, severity, acknowledgedAt, endedAt = openedAt, clearedAt = endedAt } = course;
  const acknowledged = acknowledgedAt === undefined ? null : acknowledgedAt - openedAt;
  return [
    OUTCOMES.indexOf(outcome),
    SEVERITIES.indexOf(severity),
    acknowledged,
    clearedAt - openedAt,
    endedAt - openedAt,
  ];
}

function courseFrom(stored: StoredCourse, openedAt: number): Course {
  const outcome = OUTCOMES[stored[0]];
  const severity = SEVERITIES[stored[1]];
  if (!outcome || !severity || !Number.isFinite(openedAt + stored[3] + stored[4])) throw new TypeError('corrupt row');
  const acknowledgedAt = stored[2] === null ? undefined : openedAt + stored[2];
  return { outcome, severity, acknowledgedAt, clearedAt: openedAt + stored[3], endedAt: openedAt + stored[4] };
}

/** Three lines: how it went, what it was about, and the labels, which few filters need. */
export function encodeRow(occurrence: Occurrence): string {
  const entry = entryOf(occurrence);
  const { openedAt, reason, category } = entry;
  const { cluster, kind, namespace, name } = entry.subject;
  const { project = null, destination = null, destinationNamespace = null, team = null, labels } = entry.routingLabels;
  const times: StoredTimes = [
    storedCourse(entry, openedAt),
    openedAt,
    entry.firstSeen - openedAt,
    Number(entry.isCovered),
  ];
  if (entry.parts) times.push(entry.parts.map(([owner, course]) => [owner, storedCourse(course, openedAt)]));
  const about: StoredAbout = [
    reason,
    category,
    cluster,
    kind,
    namespace,
    name,
    project,
    destination,
    destinationNamespace,
    team,
  ];
  const position = positionOf(entry.endedAt ?? openedAt, occurrence.id);
  return `${position}${JSON.stringify(times)}\n${JSON.stringify(about)}\n${labels ? JSON.stringify(labels) : ''}`;
}

function routingLabelsFrom(stored: Maybe<string>[], labels: string): Entry['routingLabels'] {
  return {
    project: stored[0] ?? undefined,
    destination: stored[1] ?? undefined,
    destinationNamespace: stored[2] ?? undefined,
    team: stored[3] ?? undefined,
    labels: labels === '' ? undefined : (JSON.parse(labels) as Record<string, string>),
  };
}

/** Throws for a corrupt row. */
export function decodeRow(row: string, withLabels: boolean): Entry {
  const [timesLine = '', aboutLine = '', labels = ''] = row.slice(POSITION.length).split('\n');
  const [course, openedAt, firstSeen, isCovered, parts] = JSON.parse(timesLine) as StoredTimes;
  const [reason, category, cluster, kind, namespace, name, ...rest] = JSON.parse(aboutLine) as StoredAbout;
  const { outcome, severity, acknowledgedAt, clearedAt, endedAt } = courseFrom(course, openedAt);
  return {
    reason,
    category,
    subject: { cluster, kind, namespace, name },
    routingLabels: routingLabelsFrom(rest, withLabels ? labels : ''),
    firstSeen: openedAt + firstSeen,
    openedAt,
    isCovered: isCovered === 1,
    parts: parts?.map(([team, stored]) => [team, courseFrom(stored, openedAt)]),
    outcome,
    severity,
    acknowledgedAt,
    clearedAt,
    endedAt,
  };
}

const WHOLE = String.raw`(?:0|-?[1-9]\d{0,14})`;
const PLAIN = String.raw`"[^"\\\0-\x1f]*"`;

/** A row with whole times, no parts and nothing escaped, as nearly all are. It ends where the subject's name begins. */
const USUAL_ROW = new RegExp(
  String.raw`\[\[\d,\d,(?:null|${WHOLE}),${WHOLE},${WHOLE}\],${WHOLE},${WHOLE},[01]\]\n\[(?:${PLAIN},){5}(?=${PLAIN},)`,
  'y',
);

const [MINUS, ZERO, NINE] = ['-', '0', '9'].map((sign) => sign.charCodeAt(0)) as [number, number, number];

/**
 * Answers as `decodeRow` does, several times as fast. It reads a usual row's numbers in place, and parses what comes
 * before and after the subject's name only once, since many rows share those.
 */
export function rowDecoder(withLabels: boolean): (row: string) => Entry {
  const beforeName = memoized((text) => JSON.parse(`${text}""]`) as StoredAbout, REMEMBERED);
  const afterName = memoized((text) => {
    const [rest, labels = ''] = text.split('\n');
    return routingLabelsFrom(JSON.parse(`[${rest}`) as Maybe<string>[], labels);
  }, REMEMBERED);
  let at = 0;

  /** Reads the number that starts `skipped` characters after the last one. */
  function nextNumber(row: string, skipped: number): number {
    at += skipped;
    const isNegative = row.charCodeAt(at) === MINUS;
    if (isNegative) at++;
    let value = 0;
    for (let code; (code = row.charCodeAt(at)) >= ZERO && code <= NINE; at++) value = value * 10 + (code - ZERO);
    return isNegative ? -value : value;
  }

  return (row) => {
    USUAL_ROW.lastIndex = at = POSITION.length;
    if (!USUAL_ROW.test(row)) return decodeRow(row, withLabels);
    const nameAt = USUAL_ROW.lastIndex;
    const outcome = OUTCOMES[nextNumber(row, '[['.length)];
    const severity = SEVERITIES[nextNumber(row, 1)];
    const isAcknowledged = row[at + 1] !== 'n';
    const acknowledged = nextNumber(row, isAcknowledged ? 1 : ',null'.length);
    const cleared = nextNumber(row, 1);
    const ended = nextNumber(row, 1);
    const openedAt = nextNumber(row, '],'.length);
    const firstSeen = nextNumber(row, 1);
    const isCovered = nextNumber(row, 1) === 1;
    if (!outcome || !severity) throw new TypeError('corrupt row');
    const about = beforeName(row.slice(at + ']\n'.length, nameAt));
    const nameEnd = row.indexOf('"', nameAt + 1);
    const lineEnd = withLabels ? -1 : row.indexOf('\n', nameEnd);
    return {
      reason: about[0],
      category: about[1],
      subject: { cluster: about[2], kind: about[3], namespace: about[4], name: row.slice(nameAt + 1, nameEnd) },
      routingLabels: afterName(row.slice(nameEnd + '",'.length, lineEnd < 0 ? row.length : lineEnd)),
      firstSeen: openedAt + firstSeen,
      openedAt,
      isCovered,
      parts: undefined,
      outcome,
      severity,
      acknowledgedAt: isAcknowledged ? openedAt + acknowledged : undefined,
      clearedAt: openedAt + cleared,
      endedAt: openedAt + ended,
    };
  };
}
