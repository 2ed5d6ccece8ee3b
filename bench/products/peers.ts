import { fileURLToPath } from 'node:url';

export const ARGOCD_VERSIONS = ['3.1.9', '3.4.3'];

/** Where a peer is installed. Nothing there is on PATH. */
export function peerPrefix(name: string): string {
  return fileURLToPath(new URL(`../../.tools/peers/${name}`, import.meta.url));
}
