import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unpackWithDependencies } from './debian.mjs';
import { fail, onPath, root, say, toolsBin } from './shell.mjs';

const unpacked = join(root, '.tools', 'chromium');

const ON_MACOS = ['Chromium', 'Google Chrome'].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

/** A machine with no desktop has no fonts either, and Chromium then draws no text. */
const FONTS = `<fontconfig>
  <dir prefix="relative">usr/share/fonts</dir>
  <cachedir prefix="xdg">fontconfig</cachedir>
  <include ignore_missing="yes">/etc/fonts/fonts.conf</include>
</fontconfig>
`;

const RUN_UNPACKED = `here="$(dirname "$0")/../chromium"
export FONTCONFIG_FILE="$here/fonts.conf"
for folder in "$here"/lib/*-linux-* "$here"/usr/lib/*-linux-* "$here"/usr/lib/*-linux-*/pulseaudio; do
  export LD_LIBRARY_PATH="$folder\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
exec "$here/usr/lib/chromium/chromium" "$@"`;

function writeLauncher(script) {
  mkdirSync(toolsBin, { recursive: true });
  writeFileSync(join(toolsBin, 'chromium'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

/** Puts a `chromium` on PATH: the machine's Chromium or Chrome, or else Debian's. Call it after `ensureTools`. */
export function ensureChromium() {
  if (onPath('chromium')) return;
  const other = onPath('google-chrome') ?? onPath('chromium-browser') ?? ON_MACOS.find((file) => existsSync(file));
  if (other) return writeLauncher(`exec "${other}" "$@"`);
  const advice = 'Install Chromium or Google Chrome, which the tests of the pages drive';
  if (!onPath('apt-get')) fail(`${advice}.`);
  say("Unpacking Debian's chromium into .tools/");
  const isUnpacked = unpackWithDependencies(['chromium', 'chromium-common', 'fonts-liberation'], unpacked);
  // Ubuntu has no such packages, since its Chromium is a snap.
  if (!isUnpacked) fail(`${advice}: apt-get could not download it.`);
  writeFileSync(join(unpacked, 'fonts.conf'), FONTS);
  writeLauncher(RUN_UNPACKED);
}
