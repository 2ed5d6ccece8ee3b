import { textOf } from '../support/fake-slack.ts';
import type { SlackMessage, Version } from '../support/fake-slack/message.ts';
import { refusedBy, type Medium } from './poison.ts';
import type { World } from './world.ts';

// What a user could see: Slack, the mailboxes, the webhooks, and `driftbell issues --all`. Nothing here reads Redis or the logs.

export type Standing = 'open' | 'recovered' | 'deleted' | 'excluded';

/** One version of a message about one issue. Slack shows `since` in whole seconds. */
export type Single = { kind: 'single'; key: string; since: number; standing: Standing; isAcknowledged: boolean };
/** One version of a storm summary. `namedOpen` are the Applications that it lists as open. */
export type Summary = { kind: 'summary'; counts: Record<Standing, number>; namedOpen: string[] };

/** A reply that says that a problem is back, for the `nth` time. */
export type Reply = { nth: number; standing: Standing; at: number };

/** Each `at` is when the soak saw it, so never earlier than the truth. */
export type Post = { channel: string; versions: ((Single | Summary) & { at: number })[]; replies: Reply[] };
export type Letter = { to: string; at: number; items: { key: string; standing: Standing }[]; unnamed: number };
export type Listed = {
  key: string;
  reason: string;
  summary: string;
  firstSeen: number;
  standing: Standing;
  isAcknowledged: boolean;
};
export type Listing = { at: number; issues: Listed[] };

/** An event that a webhook took. `to` is a team, or the operators. */
export type Hook = Listed & { to: string; at: number; id: string; event: string; resolvedAt?: number };

export type Evidence = {
  posts: Post[];
  letters: Letter[];
  hooks: Hook[];
  listings: Listing[];
  /** When each timed Application was first named, alone or in a summary. */
  namedAt: Record<Medium, Record<string, number>>;
  /** The Application of each poisoned message that was tried and refused. */
  refusals: string[];
  /** When Slack answered a post with 429. */
  throttles: number[];
};

function standingOf(line: string): Standing {
  if (/^\W*(Warning|Critical)/.test(line)) return 'open';
  return /^\W*Resolved/.test(line) ? 'recovered' : /^\W*Closed \(deleted/.test(line) ? 'deleted' : 'excluded';
}

function readVersion(version: Version): Single | Summary {
  const text = textOf(version);
  const tally = /^Too many came at once.*/m.exec(text)?.[0];
  if (tally) {
    const count = (word: string) => Number(new RegExp(`(\\d+) ${word}`).exec(tally)?.[1] ?? 0);
    return {
      kind: 'summary',
      counts: { open: count('open'), recovered: count('resolved'), deleted: count('deleted'), excluded: count('no') },
      namedOpen: [...text.matchAll(/^• (?:Warning|Critical): (\S+)/gm)].map(([, name]) => name),
    };
  }
  return {
    kind: 'single',
    key: text.split('\n').at(-1)!,
    since: Number(/<!date\^(\d+)/.exec(text)?.[1]) * 1000,
    standing: standingOf(text),
    isAcknowledged: text.includes('Taken by'),
  };
}

function readReply(version: Version): Omit<Reply, 'at'> {
  const [, about = ''] = textOf(version).split('\n');
  return { nth: Number(/\((\d+)\w\w time\)/.exec(about)?.[1]), standing: standingOf(about) };
}

function readLetter(text: string): Pick<Letter, 'items' | 'unnamed'> {
  const key = /^Key: (\S+)/m.exec(text)?.[1];
  const batched = [...text.matchAll(/^- (.*)(?:\r?\n {2}.*)?\r?\n {2}(\S+)/gm)];
  return {
    items: key
      ? [{ key, standing: standingOf(text) }]
      : batched.map(([, line, key]) => ({ key, standing: standingOf(line) })),
    unnamed: Number(/^and (\d+) more, which/m.exec(text)?.[1] ?? 0),
  };
}

export type Witness = ReturnType<typeof createWitness>;

export function createWitness({ slack, mailpit, smtp, hooks, replicas }: World) {
  const namedAt: Evidence['namedAt'] = { slack: {}, mail: {}, webhook: {} };
  const evidence: Evidence = { posts: [], letters: [], hooks: [], listings: [], namedAt, refusals: [], throttles: [] };
  const posts = new Map<SlackMessage, Post>();
  const repliesRead = new Set<SlackMessage>();
  const mailsRead = new Set<string>();
  const askMailpit = async (path: string): Promise<any> => (await fetch(`${mailpit.webUrl}/api/v1/${path}`)).json();

  function noteNames(medium: Medium, text: string, at: number) {
    for (const [name] of text.matchAll(/timed-\d+/g)) namedAt[medium][name] = Math.min(namedAt[medium][name] ?? at, at);
  }

  const readIssue = ({ key, reason, summary, firstSeen, resolution, ack }: Record<string, any>): Listed => ({
    key,
    reason,
    summary,
    firstSeen: Date.parse(firstSeen),
    standing: resolution ?? 'open',
    isAcknowledged: ack !== null,
  });

  function readHooks() {
    const taken = hooks.calls.filter(({ isRefused }) => !isRefused);
    for (const { path, at, body } of taken.slice(evidence.hooks.length)) {
      const { id, event, issue } = body;
      const resolvedAt = issue.resolvedAt ? Date.parse(issue.resolvedAt) : undefined;
      evidence.hooks.push({ ...readIssue(issue), to: path, at, id, event, resolvedAt });
      noteNames('webhook', issue.key, at);
    }
  }

  function readRefusals() {
    const posted = (outcome: string) => slack.callsTo('chat.postMessage').filter((call) => call.outcome === outcome);
    evidence.throttles = posted('ratelimited').map(({ at }) => at);
    evidence.refusals = [
      ...posted('invalid_blocks').flatMap(({ args }) => refusedBy('slack').exec(JSON.stringify(args))?.[0] ?? []),
      ...hooks.calls.filter(({ isRefused }) => isRefused).map(({ body }) => body.issue.subject.name),
      ...smtp.refused,
    ];
  }

  const witness = {
    evidence,
    posts,
    readSlack: () => {
      for (const message of slack.messages) {
        if (repliesRead.has(message)) continue;
        if (message.thread_ts) {
          const [, parent] = [...posts].find(([{ ts }]) => ts === message.thread_ts)!;
          parent.replies.push({ ...readReply(message), at: Date.now() });
          repliesRead.add(message);
          continue;
        }
        if (!posts.has(message)) posts.set(message, { channel: message.channel, versions: [], replies: [] });
        const { versions } = posts.get(message)!;
        for (const version of message.versions.slice(versions.length)) {
          versions.push({ ...readVersion(version), at: Date.now() });
          noteNames('slack', textOf(version), Date.now());
        }
      }
      evidence.posts = [...posts.values()];
    },
    async readMail() {
      for (const { ID, To, Created } of (await askMailpit('messages?limit=100000')).messages) {
        if (mailsRead.has(ID)) continue;
        mailsRead.add(ID);
        const { Text } = await askMailpit(`message/${ID}`);
        evidence.letters.push({ to: To[0].Address, at: Date.parse(Created), ...readLetter(Text) });
        noteNames('mail', Text, Date.parse(Created));
      }
    },
    /** Undefined while Redis is away. */
    async list(): Promise<Listing | undefined> {
      const rows = await replicas[0].issues('--all').catch(() => undefined);
      if (!rows) return undefined;
      const issues = rows.filter(({ state }) => state !== 'pending').map(readIssue);
      evidence.listings.push({ at: Date.now(), issues });
      return evidence.listings.at(-1);
    },
    async readAll() {
      await Promise.all([witness.list(), witness.readMail()]);
      witness.readSlack();
      readHooks();
      readRefusals();
    },
  };
  return witness;
}
