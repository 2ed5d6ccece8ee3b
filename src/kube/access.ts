import { readFileSync } from 'node:fs';
import type https from 'node:https';
import { createSecureContext, type SecureContext } from 'node:tls';
import { fields, text } from '../lib/fields.ts';
import type { Cluster, User } from './kubeconfig.ts';

/** What a credential plugin gave. */
type Credential = { token?: string; cert?: string; key?: string };

function pemOf(file: string | undefined, data: string | undefined): string | undefined {
  if (file) return readFileSync(file, 'utf8');
  return data ? Buffer.from(data, 'base64').toString() : undefined;
}

function tokenOf({ token, authProvider }: User): string | undefined {
  const file = text(fields(fields(authProvider).config).tokenFile);
  // A token file often ends in a newline.
  return text(file ? readFileSync(file, 'utf8') : token)?.trim();
}

/** Returns what gives a request its TLS settings and credentials. Files are read each time, as their contents rotate. */
export function accessFor(cluster: Cluster, user: User): (credential?: Credential) => https.RequestOptions {
  /** Node would make one for each connection, which costs as much as the handshake. */
  let tls: { ca?: string; cert?: string; key?: string; secureContext: SecureContext } | undefined;

  return (credential) => {
    const token = credential?.token || tokenOf(user);
    const headers = {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(user.impersonateUser && { 'Impersonate-User': user.impersonateUser }),
    };
    if (cluster.server.startsWith('http:')) return { headers };
    const ca = pemOf(cluster.caFile, cluster.caData);
    const cert = credential?.cert ?? pemOf(user.certFile, user.certData);
    const key = credential?.key ?? pemOf(user.keyFile, user.keyData);
    if (!tls || tls.ca !== ca || tls.cert !== cert || tls.key !== key)
      tls = { ca, cert, key, secureContext: createSecureContext({ ca, cert, key }) };
    return {
      headers,
      // An agent tells its connections apart by the certificates, and not by their context.
      ...tls,
      ...(user.username && { auth: `${user.username}:${user.password}` }),
      ...(cluster.skipTLSVerify && { rejectUnauthorized: false }),
      ...(cluster.tlsServerName && { servername: cluster.tlsServerName }),
    };
  };
}
