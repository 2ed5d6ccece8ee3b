import { spawnSync } from 'node:child_process';

// `ip` is in sbin, which is not on an ordinary user's PATH.
const WITH_LOOPBACK = ['sh', '-c', 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', 'sh'];
const AS_ROOT = ['unshare', '--net', ...WITH_LOOPBACK];
// The rights that bring loopback up are dropped again, or file permissions would not apply to the tests.
const DROP_RIGHTS = ['setpriv', '--inh-caps=-all', '--ambient-caps=-all'];
const AS_USER = ['unshare', '--net', '--map-current-user', '--keep-caps', ...WITH_LOOPBACK, ...DROP_RIGHTS];

/**
 * The words to put before a command so that it sees only its own loopback, or none where the system forbids that.
 * Argo CD's controller serves metrics on every interface, and has no flag for the address.
 */
export function networkNamespacePrefix() {
  return [AS_ROOT, AS_USER].find(([command, ...args]) => spawnSync(command, [...args, 'true']).status === 0) ?? [];
}
