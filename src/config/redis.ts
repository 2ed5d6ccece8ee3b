import * as field from './fields.ts';
import { listOf, mapping, orEmpty, text } from './fields.ts';

const sentinelAddress = text
  .regex(/^(\[[\da-fA-F:.]+\]|[\w.-]+):\d{1,5}$/, {
    error: 'must be host:port, like sentinel-0:26379; write several as a list',
    abort: true,
  })
  .transform((value) => {
    const colon = value.lastIndexOf(':');
    return { host: value.slice(0, colon).replace(/^\[|\]$/g, ''), port: Number(value.slice(colon + 1)) };
  })
  .refine(({ port }) => port >= 1 && port <= 65_535, 'must have a port from 1 to 65535');

const Sentinel = mapping({ addresses: listOf(sentinelAddress), username: text.optional(), password: text.optional() });

/** Behind Sentinel, the host in `url` is the name under which the sentinels know the primary. */
export const RedisSection = mapping({
  url: field.redisUrl.optional(),
  sentinel: orEmpty(Sentinel, {}).optional(),
  dataDir: text.optional(),
}).refine(({ url, sentinel }) => !sentinel || (url !== undefined && !URL.parse(url)?.port), {
  path: ['sentinel'],
  error: "needs a redis.url with the primary's name as its host and no port, like redis://:password@mymaster/0",
});
