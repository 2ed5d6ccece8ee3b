/** Slack publishes no burst sizes, so the one for posts is our guess. */
const POST_BURST = 3;

const PER_MINUTE: Record<string, number> = {
  'chat.update': 50,
  'chat.postEphemeral': 100,
  'conversations.history': 50,
  'conversations.replies': 50,
};

/** Gives a function that counts a call, and returns the seconds to wait if it is over the limit, or else 0. */
export function createLimiter() {
  const buckets = new Map<string, { tokens: number; at: number }>();
  const recent = new Map<string, number[]>();

  return (method: string, channel: string): number => {
    const now = Date.now();
    if (method === 'chat.postMessage') {
      const last = buckets.get(channel) ?? { tokens: POST_BURST, at: now };
      const tokens = Math.min(POST_BURST, last.tokens + (now - last.at) / 1000);
      if (tokens < 1) return 1;
      buckets.set(channel, { tokens: tokens - 1, at: now });
    } else if (method in PER_MINUTE) {
      const times = (recent.get(method) ?? []).filter((at) => at > now - 60_000);
      if (times.length >= PER_MINUTE[method]) return Math.ceil((times[0] + 60_000 - now) / 1000);
      recent.set(method, [...times, now]);
    }
    return 0;
  };
}
