import type { Writable } from 'node:stream';

const CHUNK_BYTES = 2 ** 18;
const EVENT_END = Buffer.from('}\n');
const COMMA = Buffer.from(',');
/** The watch cache sends a bookmark each minute, and one shortly before the watch's end. */
const BOOKMARK = { everyMs: 60_000, beforeEndMs: 2000 };

export type Type = { apiVersion: string; kind: string };
export type Named = { name: string; namespace?: string };
export type Selection = (object: Named) => boolean;

/** All the objects of one kind in one cluster. */
export type Collection = Type & {
  list: (query: URLSearchParams, selects?: Selection) => Buffer;
  watch: (query: URLSearchParams, response: Writable, selects?: Selection) => void;
};

export type Changing<State> = Collection & {
  at: (place: number) => State;
  /** Watches get the event at the next `flush`. */
  change: (place: number, state: Partial<State>) => State;
  flush: () => void;
};

export function isCustom({ apiVersion }: Type): boolean {
  return apiVersion.includes('.');
}

/** `render` gives an object as a list holds it, which for a built-in kind is without `kind` and `apiVersion`. */
export function collectionOf<State extends Named>(
  type: Type,
  states: State[],
  render: (state: State, version: number) => Buffer[],
): Changing<State> {
  const { apiVersion, kind } = type;
  /** An event's resourceVersion is its place here, counted from 1. The first is the collection's own. */
  const log: (State | undefined)[] = [undefined, ...states];
  const versions = states.map((_, place) => place + 2);
  const watches = new Set<() => void>();
  const typeFields = isCustom(type) ? '' : `"kind":"${kind}","apiVersion":"${apiVersion}",`;
  const eventStart = Buffer.from(`{"type":"MODIFIED","object":{${typeFields}`);
  const at = (place: number): State => log[versions[place]! - 1]!;

  function list(query: URLSearchParams, selects?: Selection): Buffer {
    const [first = 0, version = log.length] = query.get('continue')?.match(/\d+/g)?.map(Number) ?? [];
    const items: Buffer[] = [];
    let place = first;
    for (let left = Number(query.get('limit')) || Infinity; left > 0 && place < versions.length; place++) {
      if (selects?.(at(place)) === false) continue;
      items.push(COMMA, ...render(at(place), versions[place]!));
      left--;
    }
    const next = place < versions.length ? `${place}-${version}` : undefined;
    const resourceVersion = String(version);
    const page = isCustom(type)
      ? { apiVersion, items: [], kind: `${kind}List`, metadata: { continue: next ?? '', resourceVersion } }
      : { kind: `${kind}List`, apiVersion, metadata: { resourceVersion, continue: next }, items: [] };
    const [head, tail] = JSON.stringify(page).split('[]');
    return Buffer.concat([Buffer.from(`${head}[`), ...items.slice(1), Buffer.from(`]${tail}\n`)]);
  }

  function watch(query: URLSearchParams, response: Writable, selects?: Selection): void {
    let seen = Number(query.get('resourceVersion'));
    let isFull = false;
    function send(): void {
      while (seen < log.length && !isFull && !response.writableEnded) {
        const parts: Buffer[] = [];
        for (let bytes = 0; seen < log.length && bytes < CHUNK_BYTES;) {
          const state = log[seen++];
          if (!state || selects?.(state) === false) continue;
          const object = render(state, seen);
          parts.push(eventStart, object[0]!.subarray(1), ...object.slice(1), EVENT_END);
          bytes += object.reduce((sum, part) => sum + part.length, 0);
        }
        isFull = !response.write(Buffer.concat(parts));
      }
    }
    function bookmark(): void {
      const metadata = { resourceVersion: String(seen) };
      const object = isCustom(type) ? { apiVersion, kind, metadata } : { kind, apiVersion, metadata };
      if (!response.writableEnded) response.write(`${JSON.stringify({ type: 'BOOKMARK', object })}\n`);
    }

    const lastsMs = Number(query.get('timeoutSeconds')) * 1000;
    const timers = lastsMs ? [setTimeout(() => response.end(), lastsMs)] : [];
    if (query.get('allowWatchBookmarks') === 'true') {
      timers.push(setInterval(bookmark, BOOKMARK.everyMs));
      if (lastsMs > BOOKMARK.beforeEndMs) timers.push(setTimeout(bookmark, lastsMs - BOOKMARK.beforeEndMs));
    }
    watches.add(send);
    response.on('drain', () => {
      isFull = false;
      // Other requests get their turn, as they would have threads of their own.
      setImmediate(send);
    });
    response.on('close', () => {
      watches.delete(send);
      timers.forEach(clearTimeout);
    });
    send();
  }

  return {
    ...type,
    list,
    watch,
    at,
    change(place, state) {
      versions[place] = log.push({ ...at(place), ...state });
      return at(place);
    },
    flush: () => watches.forEach((send) => send()),
  };
}
