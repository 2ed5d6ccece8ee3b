import type { Logger } from 'pino';
import { slackModule } from '../../channels/slack/module.ts';
import { sectionOf } from '../../config/channels.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Health } from '../health.ts';

/** The process's Socket Mode connection. It outlasts a reload, since Slack drops a click that finds no connection. */
type Clicks = {
  /** Call after each start and reload. Clicks and commands are then handled under this configuration. `health` is kept. */
  follow(runtime: Runtime, health?: Pick<Health, 'stalls'>): Promise<void>;
  /** Resolves once every click that has arrived, over HTTP too, is answered and stored. */
  stop(): Promise<void>;
};

/** Longer than a restart of Redis or a planned failover, during which a click is better held than not received. */
const HANG_UP_AFTER_MS = 10_000;

type Modules = [typeof import('./socket.ts'), typeof import('./handle-click.ts'), typeof import('./handle-command.ts')];

/** Slack gives a click to any connection, so a process that has lost Redis hangs up and leaves clicks to the others. */
export function createClicks(redis: Runtime['redis'], usesSocket: boolean, hangUpAfterMs = HANG_UP_AFTER_MS): Clicks {
  let current: { runtime: Runtime; health: Pick<Health, 'stalls'>; modules: Modules } | undefined;
  let socket: { access: string; stop(): Promise<void> } | undefined;
  let closing: Promise<unknown> = Promise.resolve();
  let outage: NodeJS.Timeout | undefined;
  let [isCutOff, isStopped] = [false, false];

  function update(): void {
    if (!current) return;
    const [{ listenForClicks }, { onClick }, { onCommand }] = current.modules;
    const { appToken, apiUrl = '' } = sectionOf(current.runtime.config, slackModule) ?? {};
    const access = appToken && usesSocket && !isCutOff && !isStopped ? `${apiUrl} ${appToken}` : undefined;
    if (access === socket?.access) return;
    closing = Promise.all([closing, socket?.stop()]);
    socket = undefined;
    if (!access || !appToken) return;
    const log = (): Logger => current!.runtime.log;
    socket = {
      access,
      ...listenForClicks({
        appToken,
        apiUrl,
        log,
        onClick: (click) => onClick(current!.runtime, click),
        onCommand: (command) => onCommand(current!.runtime, current!.health, command),
      }),
    };
  }

  function setCutOff(is: boolean): void {
    isCutOff = is;
    update();
  }

  redis.on('close', () => (outage ??= setTimeout(setCutOff, hangUpAfterMs, true).unref()));
  redis.on('ready', () => {
    clearTimeout(outage);
    outage = undefined;
    setCutOff(false);
  });

  return {
    async follow(runtime, health = current?.health ?? { stalls: [] }) {
      const { appToken, signingSecret } = sectionOf(runtime.config, slackModule) ?? {};
      // Slack's SDK is loaded only by those who use it.
      if (!current && !appToken && !signingSecret) return;
      current = {
        runtime,
        health,
        modules: await Promise.all([import('./socket.ts'), import('./handle-click.ts'), import('./handle-command.ts')]),
      };
      update();
    },
    async stop() {
      isStopped = true;
      update();
      await closing;
      await current?.modules[1].untilClicksFinish();
    },
  };
}
