// Draws docs/images/digest.png: the real rules and the real mail, on a made-up fleet. It needs Chromium on PATH.
// With arguments, as in `375 2600 phone.png`, it draws that width and height to that file.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { renderDigest } from '../src/channels/email/render.ts';
import { sampleFleetDigest } from './digest-sample.ts';
import { flags, run } from './rig/process.ts';
import { scratchFolder } from './rig/scratch.ts';

const IN_DOCS = fileURLToPath(new URL('../docs/images/digest.png', import.meta.url));
const [width = '600', height = '650', file = IN_DOCS] = process.argv.slice(2);

const home = scratchFolder('picture');
writeFileSync(join(home, 'mail.html'), renderDigest(sampleFleetDigest(), 'https://argocd.example.com').html);
// In a frame, since Chromium's window cannot be as narrow as a phone.
const frame = `<body style="margin:0"><iframe src="mail.html" width="${width}" height="${height}" style="border:0;display:block">`;
writeFileSync(join(home, 'frame.html'), frame);

const switches = 'headless disable-gpu disable-quic no-first-run hide-scrollbars disable-sync';
const offline = 'disable-background-networking disable-component-update';
const args = [
  ...`${switches} ${offline}`.split(' ').map((name) => `--${name}`),
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
  ...flags({
    'user-data-dir': join(home, 'profile'),
    'host-resolver-rules': 'MAP * ~NOTFOUND',
    'window-size': `${width},${height}`,
    screenshot: resolve(file),
  }),
  pathToFileURL(join(home, 'frame.html')).href,
];
await run('chromium', args, { home });
console.log(`Wrote ${file}`);
