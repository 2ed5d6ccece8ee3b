import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import { isatty } from 'node:tty';
import { z } from 'zod';
import { shortLine } from '../lib/text.ts';
import { UserError } from '../lib/user-error.ts';

export const ExecConfig = z.object({
  command: z.string().min(1),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string().default('') })).nullish(),
  apiVersion: z.string().optional(),
  installHint: z.string().nullish(),
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always']).nullish(),
  provideClusterInfo: z.boolean().nullish(),
});

/** `cluster` is what the plugin is told of the cluster, if it asked. */
export type Plugin = z.output<typeof ExecConfig> & { cluster?: object };

export type Credential = { token?: string; cert?: string; key?: string; expiresAt: number };

/** Takes a plugin's stderr when no person is there to read it. `end` is given all that it printed on stdout. */
export type PluginOutput = { write(text: string): void; end(stdout: string): void };

/** The message quotes nothing that the plugin printed, so it may go into an alert. */
export class PluginError extends UserError {
  constructor({ command }: Plugin, what: string) {
    super(`The credential plugin ${basename(command)} ${what}`);
  }
}

/** kubectl waits for ever. One that has the terminal or has printed something may be waiting for a person to sign in. */
const LIMIT_MS = { silent: 60_000, prompting: 300_000 };
const MOST_STDOUT = 2 ** 20;
/** A browser that the plugin opened can keep its stderr open. */
const DRAIN_MS = 200;

const ExecCredential = z.object({
  apiVersion: z.string().optional(),
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.string().nullish(),
  }),
});

function credentialIn(stdout: string, plugin: Plugin): Credential {
  const wrong = (what: string): PluginError => new PluginError(plugin, `printed ${what}. Try it with kubectl.`);
  let answer: z.output<typeof ExecCredential>;
  try {
    answer = ExecCredential.parse(JSON.parse(stdout));
  } catch {
    throw wrong('something other than an ExecCredential');
  }
  const { apiVersion, status } = answer;
  if (apiVersion && plugin.apiVersion && apiVersion !== plugin.apiVersion) {
    throw wrong(`another apiVersion than the kubeconfig's ${plugin.apiVersion}`);
  }
  const token = status.token?.trim() || undefined;
  const cert = status.clientCertificateData || undefined;
  const key = status.clientKeyData || undefined;
  if (!token && !cert && !key) throw wrong('neither a token nor a certificate');
  if (token && /[^ -~]/.test(token)) throw wrong('a token with a line break, or another character that no token has');
  if (!cert !== !key) throw wrong('only one of a certificate and its key');
  try {
    if (cert) createSecureContext({ cert, key });
  } catch {
    throw wrong('a certificate and key that cannot be used');
  }
  const expiresAt = status.expirationTimestamp ? Date.parse(status.expirationTimestamp) : Infinity;
  if (Number.isNaN(expiresAt)) throw wrong('an expirationTimestamp that is not a time');
  return { token, cert, key, expiresAt };
}

async function startPlugin(plugin: Plugin, env: NodeJS.ProcessEnv, isUnattended: boolean): Promise<ChildProcess> {
  const { command, args, apiVersion, interactiveMode, cluster } = plugin;
  const interactive = !isUnattended && interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive) {
    throw new PluginError(
      plugin,
      'needs a terminal (interactiveMode: Always). Use one that signs in without a person.',
    );
  }
  const options: SpawnOptions = {
    env: {
      ...env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive, cluster } }),
    },
    stdio: interactive ? ['inherit', 'pipe', 'inherit'] : ['ignore', 'pipe', 'pipe'],
    // In a group of its own, what it starts can be ended with it. A command's plugin must still get Ctrl-C.
    detached: isUnattended,
  };
  try {
    const child = spawn(command, args ?? [], options);
    await once(child, 'spawn');
    return child;
  } catch (error) {
    throw whyNotStarted(plugin, error as NodeJS.ErrnoException);
  }
}

function whyNotStarted(plugin: Plugin, { code }: NodeJS.ErrnoException): PluginError {
  if (code !== 'ENOENT') return new PluginError(plugin, `cannot be started (${code}). Check its command.`);
  return new PluginError(plugin, `was not found. ${shortLine(plugin.installHint || 'Install it on the PATH.', 500)}`);
}

/** How to end each plugin that is running, so that none outlives the process. */
const running = new Set<() => void>();
process.once('exit', () => running.forEach((kill) => kill()));

/** Runs the plugin once. Without `output` it has our stderr, and our stdin if that is a terminal, as under kubectl. */
export async function runPlugin(plugin: Plugin, env: NodeJS.ProcessEnv, output?: PluginOutput): Promise<Credential> {
  const child = await startPlugin(plugin, env, output !== undefined);
  const kill = (): void => {
    try {
      process.kill(output ? -child.pid! : child.pid!, 'SIGKILL');
    } catch {
      // It has just ended.
    }
  };
  running.add(kill);

  const giveUp = new AbortController();
  const limitTo = (ms: number): NodeJS.Timeout =>
    setTimeout(
      () => giveUp.abort(new PluginError(plugin, `did not finish in ${ms / 1000}s. Try it with kubectl.`)),
      ms,
    );
  const prompting = limitTo(LIMIT_MS.prompting);
  const silent = child.stderr ? limitTo(LIMIT_MS.silent) : undefined;
  let stdout = '';
  child.stdout!.setEncoding('utf8').on('data', (text: string) => {
    stdout += text;
    if (stdout.length > MOST_STDOUT) giveUp.abort(new PluginError(plugin, 'printed more than 1 MiB.'));
  });
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    clearTimeout(silent);
    (output ?? process.stderr).write(text);
  });

  try {
    const { signal } = giveUp;
    await Promise.all([once(child, 'exit', { signal }), finished(child.stdout!, { signal })]);
    if (child.stderr) await Promise.race([finished(child.stderr), sleep(DRAIN_MS)]);
    if (child.exitCode === 0) return credentialIn(stdout, plugin);
    const how = child.signalCode ? `was ended by ${child.signalCode}` : `failed with exit code ${child.exitCode}`;
    throw new PluginError(plugin, `${how}. What it said is ${output ? 'in the log' : 'on stderr'}.`);
  } catch (error) {
    if (!giveUp.signal.aborted) throw error;
    kill();
    throw giveUp.signal.reason;
  } finally {
    clearTimeout(prompting);
    clearTimeout(silent);
    running.delete(kill);
    child.stdout!.destroy();
    child.stderr?.removeAllListeners('data').resume();
    output?.end(stdout);
  }
}
