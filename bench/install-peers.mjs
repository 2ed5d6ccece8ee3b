import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ALERTMANAGER, ensureDebianProgram, unpack } from '../scripts/setup/debian.mjs';
import { fail, say } from '../scripts/setup/shell.mjs';
import { ensureToolIn } from '../scripts/setup/tools.mjs';
import { ARGOCD_VERSIONS, peerPrefix } from './products/peers.ts';

export function installPeers() {
  for (const version of Object.values(ARGOCD_VERSIONS)) {
    ensureToolIn(peerPrefix(`argocd-${version}`), { name: 'argocd-cli', version, program: 'argocd' });
  }
  ensureDebianProgram(ALERTMANAGER);
  if (existsSync(join(peerPrefix('prometheus'), 'usr/bin/prometheus'))) return;
  say("Unpacking Debian's prometheus into .tools/");
  if (!unpack('prometheus', peerPrefix('prometheus'))) {
    fail('Could not download prometheus with apt-get: check the network, or run with --no-peers.');
  }
}
