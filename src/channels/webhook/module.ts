import { z } from 'zod';
import { endpointUrl, mapping, text } from '../../lib/schema.ts';
import { headersSchema, PROXY_KEY, proxySchema, secretsOfEndpoint } from '../http-config.ts';
import type { ChannelModule } from '../module.ts';

const secret = text.refine(
  (value) => !value.startsWith('whsec_') || /^whsec_[A-Za-z0-9+/]{2,}={0,2}$/.test(value),
  'must be base64 after "whsec_"; make one with: echo whsec_$(openssl rand -base64 32)',
);

const Options = mapping({
  url: endpointUrl,
  secret: secret.optional(),
  headers: headersSchema.optional(),
  proxy: proxySchema,
});

export const webhookModule: ChannelModule<z.output<typeof Options>> = {
  name: 'webhook',
  schema: Options,
  keys: {
    url: ['required', 'Where each event is posted. See [Receivers](receivers.md).'],
    secret: ['unsigned', 'The signing secret.'],
    'headers.<name>': ['none', 'A header to add.'],
    proxy: PROXY_KEY,
  },
  capabilities: { canEdit: true, summarises: false, takesDigests: true, takesDeployments: 'events' },
  secrets: secretsOfEndpoint,
  async open(options, { receiver, argocdUrl }) {
    const { webhookChannel } = await import('./channel.ts');
    return webhookChannel({ ...options, proxy: options.proxy ?? false, receiver, argocdUrl });
  },
  async check(receivers) {
    const { checkServer } = await import('../check-server.ts');
    return Promise.all(receivers.map(([name, { url, proxy = false }]) => checkServer(`${name}: webhook`, url, proxy)));
  },
};
