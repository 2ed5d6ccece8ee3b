// Draws docs/images/digest.png: the real rules and the real mail, on a made-up fleet. Run `npm run setup` first.
// With arguments, as in `375 2600 phone.png`, it draws that width and height to that file.
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
import { renderDigest } from '../src/channels/email/render.ts';
import { sampleFleetDigest } from './digest-sample.ts';
import { startBrowser } from './rig/browser.ts';

const IN_DOCS = fileURLToPath(new URL('../docs/images/digest.png', import.meta.url));
const [width = '600', height = '650', file = IN_DOCS] = process.argv.slice(2);
process.env.PATH = fileURLToPath(new URL('../.tools/bin', import.meta.url)) + delimiter + process.env.PATH;

const browser = await startBrowser();
try {
  const page = await browser.newPage({ viewport: { width: Number(width), height: Number(height) } });
  await page.setContent(renderDigest(sampleFleetDigest(), 'https://argocd.example.com').html);
  await page.screenshot({ path: file });
  console.log(`Wrote ${file}`);
} finally {
  await browser.close();
}
