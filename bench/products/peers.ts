import { fileURLToPath } from 'node:url';

/** 3.4 reads the AppProject for each trigger, which makes it the slower. */
export const ARGOCD_VERSIONS = { faster: '3.1.9', newer: '3.4.3' };

/** Where a peer is installed. Nothing there is on PATH. */
export function peerPrefix(name: string): string {
  return fileURLToPath(new URL(`../../.tools/peers/${name}`, import.meta.url));
}
