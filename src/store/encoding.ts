import { fields } from '../lib/fields.ts';
import type { Delivery } from '../model/delivery.ts';
import { SECTIONS, type Digest } from '../model/digest.ts';
import type { Fact } from '../model/facts.ts';
import type { Issue } from '../model/issue.ts';
import type { Silence } from '../model/settings.ts';
import type { StormStates, SummaryMember } from '../model/summary.ts';

// The JSON in Redis keeps the field names of store format 1. They are mapped to the code's names here, and only here.

type Json = Record<string, unknown>;

/** `decode` gives undefined for a value that is not in Redis. */
type Encoding<Value> = {
  encode(value: Value): string;
  decode(json: string): Value;
  decode(json: string | null | undefined): Value | undefined;
};

function encoding<Value>(toStored: (value: Value) => Json, fromStored: (stored: Json) => Json): Encoding<Value> {
  return {
    encode: (value) => JSON.stringify(toStored(value)),
    decode: (json) => (json ? fromStored(JSON.parse(json) as Json) : undefined) as Value,
  };
}

// Issues and facts are mapped for every event, where a loop over their fields would cost half as much as parsing them.

function issueToStored(issue: Issue): Json {
  const { description, routingLabels, receivers, causeKeys, notifyOptions, renotify, unacknowledgedSince, ...rest } =
    issue;
  return Object.assign(rest, {
    story: description,
    traits: routingLabels,
    audience: receivers,
    coverKeys: causeKeys,
    terms: notifyOptions,
    wake: renotify,
    unattendedSince: unacknowledgedSince,
  });
}

/** V8 makes a hash table of an object that gained many fields one by one. A copy is smaller, and quicker to read. */
function withFields(object: Json, more: Json): Json {
  return { ...Object.assign(object, more) };
}

function issueFromStored({ story, traits, audience, coverKeys, terms, wake, unattendedSince, ...rest }: Json): Json {
  return withFields(rest, {
    description: story,
    routingLabels: traits,
    receivers: audience,
    causeKeys: coverKeys,
    notifyOptions: terms,
    renotify: wake,
    unacknowledgedSince: unattendedSince,
  });
}

export const storedIssue = encoding(issueToStored, issueFromStored);

/** The history stays last, and its transitions first, because the watcher compares facts by a hash of their JSON. */
export const storedFact = encoding<Fact>(
  ({ history, ...fact }) => {
    const { transitions, ...rest } = history ?? {};
    return Object.assign(fact, { stamps: history && { trails: transitions, ...rest } });
  },
  ({ stamps, ...fact }) => {
    const { trails, ...rest } = fields(stamps);
    return withFields(fact, { history: stamps && { transitions: trails, ...rest } });
  },
);

/** Release 0.1.0 ignores each of these, or reads it otherwise, and would then mute more than was asked. */
function needsNewerRelease({ match, start, addresses }: Silence): boolean {
  const { team, selector, labels = {}, ...rest } = match;
  const excludes = [...Object.values(rest), ...Object.values(labels)].flat().some((glob) => glob.startsWith('!'));
  return excludes || [team, selector, start, addresses].some((each) => each !== undefined);
}

/** Where that release looks, such a silence has a `match` that fits no issue. */
export const storedSilence = encoding<Silence>(
  (silence) =>
    needsNewerRelease(silence)
      ? { ...silence, match: { reason: ['NeedsNewerRelease'] }, newerMatch: silence.match }
      : silence,
  ({ newerMatch, ...silence }) => (newerMatch ? { ...silence, match: newerMatch } : silence),
);

function withIssues(digest: Json, map: (issue: never) => Json): Json {
  const sections = SECTIONS.map((name) => {
    const section = digest[name] as { issues: never[] };
    return [name, { ...section, issues: section.issues.map(map) }] as const;
  });
  return { ...digest, ...Object.fromEntries(sections) };
}

export const storedDigest = encoding<Digest>(
  (digest) => withIssues(digest, issueToStored),
  (stored) => withIssues(stored, issueFromStored),
);

/**
 * Renames fields at any depth, so it suits only records with no keys from a cluster or a user.
 * It keeps their order, because scripts compare these records with what is stored, as text.
 */
function renaming<Value extends Json>(storedNames: Record<string, string>): Encoding<Value> {
  function renamed(value: Json, names: Map<string, string>): Json {
    const result: Json = {};
    for (const name of Object.keys(value)) {
      const inner = value[name];
      // A message's `ref` belongs to its channel.
      result[names.get(name) ?? name] =
        name !== 'ref' && fields(inner) === inner ? renamed(fields(inner), names) : inner;
    }
    return result;
  }
  const toStored = new Map(Object.entries(storedNames));
  const fromStored = new Map([...toStored].map(([name, stored]) => [stored, name]));
  return encoding<Value>(
    (value) => renamed(value, toStored),
    (stored) => renamed(stored, fromStored),
  );
}

export const storedDelivery = renaming<Delivery>({ lastSent: 'shown', nextSent: 'shows', summaries: 'storms' });
export const storedMember = renaming<SummaryMember>({ reminder: 'nudge' });
export const storedStormStates = renaming<StormStates>({ summary: 'storm' });
