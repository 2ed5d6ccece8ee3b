import { existsSync } from 'node:fs';
import { fields, text } from '../lib/fields.ts';
import { UserError } from '../lib/user-error.ts';
import type { User } from './kubeconfig.ts';

const PLUGIN_FOR = new Map([
  ['gcp', 'gke-gcloud-auth-plugin'],
  ['azure', 'kubelogin'],
]);

/** Leaves no `auth-provider` but a token's file. */
export function withSupportedProvider(user: User): User {
  if (!user.authProvider) return user;
  const { name, config } = fields(user.authProvider);
  const broken = (cause: string): UserError => new UserError(`The kubeconfig's user "${user.name}" ${cause}.`);
  const withoutProvider = { ...user, authProvider: undefined };

  if (name === 'tokenFile') {
    const file = text(fields(config).tokenFile) ?? '';
    // As in kubectl, the file wins, and the token stands in for it.
    if (existsSync(file)) return { ...user, token: undefined };
    if (user.token) return withoutProvider;
    throw broken(`needs the file ${file}, which is missing`);
  }
  if (name === 'oidc') {
    // A refresh can use up the refresh token, which kubectl would then no longer have.
    const token = text(fields(config)['id-token']) || user.token;
    if (token) return { ...withoutProvider, token };
    throw broken('has no id-token. Sign in with kubectl first');
  }
  const provider = text(name) ?? '';
  const plugin = PLUGIN_FOR.get(provider) ?? 'a credential plugin';
  throw broken(`has the auth-provider "${provider}", which kubectl no longer supports. Use ${plugin} in its place`);
}
