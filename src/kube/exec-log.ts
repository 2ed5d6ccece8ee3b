import { redactor } from '../lib/redact.ts';
import type { Plugin, PluginOutput } from './exec-plugin.ts';

export type PluginLog = (line: string) => void;

/** Lines wait this long for the plugin to end, when its token is known and can be masked. A prompt cannot wait longer. */
const HOLD_MS = 3000;
const MOST_CHARACTERS = 16_384;
const MASK = '[redacted]';

const SECRET_NAME = /token|secret|passw|key/i;
const LABELLED = /((?:token|secret|password|key(?:data)?)\\?["']?[ \t]{0,4}[:=][ \t]{0,4}|\b(?:bearer|basic) )\S+/gi;
/** Tokens, and the lines of a key, are long runs of base64 or hex. A URL's dots and colons break up its words. */
const LONG_RUN = /[\w+/=-]{24,}/g;
const JWT = /\beyJ[\w.-]+/g;

/** What the kubeconfig hands the plugin under a name such as `--client-secret` or `AWS_SECRET_ACCESS_KEY`. */
function secretsGiven({ args, env }: Plugin): string[] {
  const inArgs = (args ?? []).flatMap((arg, index, all) => {
    const [flag = '', ...value] = arg.split('=');
    if (!flag.startsWith('-') || !SECRET_NAME.test(flag)) return [];
    return value.length > 0 ? value.join('=') : (all[index + 1] ?? []);
  });
  return [...inArgs, ...(env ?? []).filter(({ name }) => SECRET_NAME.test(name)).map(({ value }) => value)];
}

/** Read without a parser, as a plugin that fails can leave its answer unfinished. */
function tokenIn(stdout: string): string[] {
  return /"token"\s{0,9}:\s{0,9}"([^"]{1,16384})/.exec(stdout)?.slice(1) ?? [];
}

function maskShapes(line: string): string {
  return line
    .replace(LABELLED, `$1${MASK}`)
    .replace(JWT, MASK)
    .replace(LONG_RUN, (run) =>
      /\d/.test(run) || /[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]/.test(run.slice(0, 64)) ? MASK : run,
    );
}

/** Turns one run's stderr into log lines with no credential in them. `lastToken` is what the run before it gave. */
export function outputToLog(plugin: Plugin, lastToken: string | undefined, log: PluginLog): PluginOutput {
  const secrets = [...secretsGiven(plugin), lastToken ?? ''];
  let held = '';
  let room = MOST_CHARACTERS;
  let timer: NodeJS.Timeout | undefined;

  function flush(upTo: number): void {
    timer = undefined;
    const lines = redactor(secrets)(held.slice(0, upTo)).split(/[\r\n]+/);
    held = held.slice(upTo);
    for (const line of lines) if (line.trim()) log(maskShapes(line.trim()));
  }

  /** A word that is still being written, or was cut off, could be the start of a token. */
  const endOfWords = (): number => Math.max(held.lastIndexOf('\n'), held.lastIndexOf(' ')) + 1;
  const endOfLines = (): number => held.lastIndexOf('\n') + 1;

  return {
    write(text) {
      if (room <= 0) return;
      held += text.slice(0, room);
      room -= text.length;
      timer ??= setTimeout(() => flush(endOfLines()), HOLD_MS);
    },
    end(stdout) {
      clearTimeout(timer);
      secrets.push(...tokenIn(stdout));
      flush(room < 0 ? endOfWords() : held.length);
    },
  };
}
