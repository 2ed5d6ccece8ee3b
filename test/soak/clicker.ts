import type { WebSocket } from 'ws';
import { clickOverSocket, clickPayload } from '../support/fake-slack/clicks.ts';
import { buttonsOf, type SlackMessage } from '../support/fake-slack/message.ts';
import type { Post } from './evidence.ts';
import { episodeFinder, type Episode } from './model.ts';
import { seeded } from './random.ts';
import type { Click } from './timing.ts';
import type { World } from './world.ts';

/**
 * Someone on call, who acknowledges over Socket Mode or signed HTTP. As Slack does, it gives a click to any one open
 * connection, also that of a paused replica, waits 3 s, and never sends it again.
 */
export function createClicker({ slack, replicas, history }: World, seed: string, episodes: Episode[]) {
  const random = seeded(`${seed} clicks`);
  const clicks: Click[] = [];

  /** A summary's button stands for all its members, of which only the named ones are known. */
  function behind({ versions }: Post): Episode[] {
    const shown = versions.at(-1)!;
    if (shown.kind === 'single') return [episodeFinder(episodes)(shown.key, shown.since) ?? []].flat();
    // A name does not say which episode of a recurring issue is meant.
    const candidates = shown.namedOpen.map((name) => episodes.filter(({ key }) => key.endsWith(`/${name}`)));
    return candidates.filter(({ length }) => length === 1).flat();
  }

  /** A load balancer knows at once that a replica has ended or is starting, but not that it is paused. */
  async function overHttp(message: SlackMessage) {
    const gone = history.absences.filter(({ to, how }) => to === Infinity && how !== 'paused');
    const serving = [...replicas.keys()].filter((index) => !gone.some(({ replica }) => replica === index));
    if (serving.length === 0) return { answered: false, ms: 0 };
    const replica = random.pick(serving);
    return { replica, ...(await slack.click(message, { url: `${replicas[replica].url}/slack/actions` })) };
  }

  /** Slack cannot tell whose connection it is, so pings during the click show whether its process runs. */
  async function overSocket(message: SlackMessage) {
    const socket: WebSocket | undefined = random.pick(slack.sockets());
    if (!socket) {
      const asked = slack.callsTo('apps.connections.open');
      const isRefused = asked.at(-1)?.outcome !== 'ok' || asked.some(({ outcome }) => outcome === 'pending');
      return { answered: false, ms: 0, connection: isRefused ? ('refused' as const) : ('none' as const) };
    }
    const pongs: number[] = [];
    const onPong = () => pongs.push(Date.now());
    socket.on('pong', onPong);
    const pinging = setInterval(() => socket.readyState === socket.OPEN && socket.ping(), 500);
    const result = await clickOverSocket(socket, clickPayload(message, {}));
    clearInterval(pinging);
    socket.off('pong', onPong);
    // Five pings fit into 3 s. A process that wakes up answers those that it missed all at once.
    const isSteady = pongs.length >= 5 && pongs.every((at, index) => index === 0 || at - pongs[index - 1] > 50);
    return { ...result, connection: result.answered || isSteady ? ('live' as const) : ('silent' as const) };
  }

  async function clickOne(posts: Map<SlackMessage, Post>) {
    const open = [...posts].filter(([message]) => buttonsOf(message).some(({ action_id }) => action_id === 'ack'));
    if (open.length === 0) return;
    const [message, post] = random.pick(open.slice(-20));
    const aimedAt = behind(post);
    const [at, via] = [Date.now(), random.pick(['http', 'socket'] as const)];
    const click = { at, via, ...(await (via === 'http' ? overHttp(message) : overSocket(message))) };
    clicks.push(click);
    if (!click.answered) return;
    for (const episode of aimedAt) if (!episode.ending) episode.click ??= click;
  }

  return { clicks, clickOne };
}
