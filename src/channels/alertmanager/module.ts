import { z } from 'zod';
import { duration, endpointUrl, listOf, mapping } from '../../lib/schema.ts';
import { headersSchema, PROXY_KEY, proxySchema, secretsOfEndpoint } from '../http-config.ts';
import type { ChannelModule } from '../module.ts';

const Options = mapping({
  url: listOf(endpointUrl.refine((url) => !/,\s*https?:\/\//.test(url), 'write several URLs as a list: [a, b]')),
  headers: headersSchema.optional(),
  proxy: proxySchema,
  refreshEvery: duration.refine((ms) => ms >= 1000 && ms <= 3_600_000, 'must be from 1s to 1h').prefault('2m'),
});

export const alertmanagerModule: ChannelModule<z.output<typeof Options>> = {
  name: 'alertmanager',
  schema: Options,
  keys: {
    url: ['required', 'Its address, or a list with that of each peer.'],
    'headers.<name>': ['none', 'A header to add.'],
    proxy: PROXY_KEY,
    refreshEvery: ['`2m`', 'How often open alerts are sent again, from `1s` to `1h`.'],
  },
  capabilities: { canEdit: true, summarises: false, takesDigests: false },
  secrets: secretsOfEndpoint,
  async open(options, { receiver, argocdUrl }) {
    const { alertmanagerChannel } = await import('./channel.ts');
    return alertmanagerChannel({ ...options, proxy: options.proxy ?? false, receiver, argocdUrl });
  },
  async check(receivers) {
    const { checkPeer } = await import('./channel.ts');
    return Promise.all(
      receivers.flatMap(([receiver, { url, headers, proxy = false }]) =>
        url.map((peer) => checkPeer(receiver, peer, headers, proxy)),
      ),
    );
  },
};
