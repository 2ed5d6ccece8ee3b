import { readFileSync, writeFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';
import type { Driftbell } from './driftbell.ts';
import { waitFor } from './wait.ts';

export const role = (name: string) => ({ args: ['--role', name] });

export const logged = (driftbell: Driftbell, message: string) =>
  driftbell.logs().filter(({ msg }) => msg.startsWith(message));

/** Its warnings and errors, except that the tests' shared API server was slow to take a connection. */
export const complaints = (driftbell: Parameters<typeof logged>[0]) =>
  driftbell.logs().filter(({ level, why }) => level !== 'info' && !why?.startsWith('no connection after'));

export async function get(url: string) {
  const response = await fetch(url);
  return `${response.status} ${await response.text()}`.trim();
}

/** Each sample by its name and labels, as they are written. */
export async function scrape({ url }: { url: string }): Promise<Record<string, number>> {
  const text = await (await fetch(`${url}/metrics`)).text();
  return Object.fromEntries(
    [...text.matchAll(/^(\w\S*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]),
  );
}

export const configOf = ({ configFile }: Driftbell) => parse(readFileSync(configFile, 'utf8'));

/** Saves a config, sends SIGHUP, and returns the line that Driftbell logs about it. */
export async function reload(driftbell: Driftbell, config: object | string) {
  const before = logged(driftbell, 'reload').length;
  writeFileSync(driftbell.configFile, typeof config === 'string' ? config : stringify(config));
  process.kill(driftbell.pid(), 'SIGHUP');
  return waitFor('the reload', () => logged(driftbell, 'reload')[before]);
}
