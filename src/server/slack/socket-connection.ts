import { SocketModeClient } from '@slack/socket-mode';
import { z } from 'zod';
import { oneAttemptOptions, SILENT } from '../../channels/slack/api.ts';
import { slackFetch } from '../../channels/slack/fetch.ts';
import { createSocketDispatcher } from '../../net/websocket.ts';

const frameSchema = z.object({ type: z.string(), reason: z.string().optional() });

/**
 * One connection, which never reconnects: the SDK's own reconnection gives up on a network error,
 * and does so in an unhandled rejection. Emits `retiring` when Slack is about to close it.
 */
export class SocketConnection extends SocketModeClient {
  constructor(appToken: string, apiUrl: string, stopped: AbortSignal) {
    const { dispatcher, hangUp } = createSocketDispatcher();
    super({
      appToken,
      dispatcher,
      logger: SILENT,
      autoReconnectEnabled: false,
      clientOptions: {
        ...oneAttemptOptions(apiUrl),
        fetch: (url, init) => slackFetch(url, { ...init, signal: AbortSignal.any([stopped, init?.signal ?? stopped]) }),
      },
    });
    this.once('disconnected', hangUp);
  }

  protected override async onWebSocketMessage(
    ...args: Parameters<SocketModeClient['onWebSocketMessage']>
  ): Promise<void> {
    try {
      const { type, reason } = frameSchema.parse(JSON.parse(args[0] as string));
      // The SDK would hang up at once, and clicks would be lost until the replacement is open.
      if (type === 'disconnect' && (reason === 'warning' || reason === 'refresh_requested')) this.emit('retiring');
      else await super.onWebSocketMessage(...args);
    } catch {
      // An unreadable frame is dropped. Nothing awaits this method, so a rejection would end the process.
    }
  }
}
