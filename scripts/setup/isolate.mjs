import { spawnSync } from 'node:child_process';

// `ip` is in sbin, which is not on an ordinary user's PATH.
const WITH_LOOPBACK = ['sh', '-c', 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', 'sh'];

/**
 * The words to put before a command so that it sees only its own loopback, or none where the system forbids that.
 * Argo CD's controller serves metrics on every interface, and has no flag for the address.
 */
export function networkNamespacePrefix() {
  const prefixes = [['--net'], ['--net', '--map-root-user']].map((flags) => ['unshare', ...flags, ...WITH_LOOPBACK]);
  return prefixes.find(([command, ...args]) => spawnSync(command, [...args, 'true']).status === 0) ?? [];
}
