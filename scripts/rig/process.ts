import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import { sleep, waitFor } from './wait.ts';

export type Exit = { code: number | null; signal: NodeJS.Signals | null };
export type Outcome = Exit & { stdout: string; stderr: string };

export type ProcessOptions = {
  /** Becomes HOME, TMPDIR and the working folder. Nothing of the user's environment but PATH is passed on. */
  home: string;
  env?: Record<string, string | undefined>;
  input?: string;
  onStdout?: (text: string) => void;
  /** A shell command that runs once the process is closed or we die, for what has left its process group. */
  afterwards?: string;
};

export type Child = {
  name: string;
  pid: number;
  exited: Promise<Exit>;
  running: () => boolean;
  stdout: () => string;
  stderr: () => string;
  /** Signals the process alone, so what it started is left to fend for itself. */
  signal: (signal: NodeJS.Signals) => void;
  /** Kills the process and everything it started. */
  close: () => Promise<void>;
};

/** Characters kept of each stream, so that a long run does not fill memory with logs. */
const KEPT_OUTPUT = 8_000_000;

const open = new Set<Child>();

// The shell becomes the command, after leaving a watchdog that reads descriptor 3. Our end of it closes however we
// die, SIGKILL included. The watchdog is in the command's process group, so that ID cannot have been reused.
function withWatchdog(afterwards = 'true'): string {
  const watchdog = `trap "" INT TERM HUP; read -r _ <&3; kill -9 $$; ${afterwards}; kill -9 -$$`;
  return `(${watchdog}) >/dev/null 2>&1 & exec "$@" 3<&-`;
}

export function startProcess(command: string, args: string[], options: ProcessOptions): Child {
  const { home, env, input, onStdout, afterwards } = options;
  const child = spawn('/bin/sh', ['-c', withWatchdog(afterwards), 'sh', command, ...args], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, ...env },
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  if (child.pid === undefined) {
    child.on('error', () => {});
    throw new Error(`Could not start ${command} in ${home}`);
  }
  const lifeline = child.stdio[3] as Socket;
  const watchdogDone = finished(lifeline.resume().unref()).catch(() => {});
  child.stdin.on('error', () => {}).end(input);

  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => {
      output[stream] += text;
      if (output[stream].length > 2 * KEPT_OUTPUT) output[stream] = output[stream].slice(-KEPT_OUTPUT);
    });
  }
  if (onStdout) child.stdout.on('data', onStdout);

  const drained = Promise.allSettled([finished(child.stdout), finished(child.stderr)]);
  const exited = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => {
      // A survivor of its own may hold the pipes open.
      void Promise.race([drained, sleep(1000, undefined, { ref: false })]).then(() => resolve({ code, signal }));
    });
  });

  const started: Child = {
    name: command,
    pid: child.pid,
    exited,
    running: () => child.exitCode === null && child.signalCode === null,
    stdout: () => output.stdout,
    stderr: () => output.stderr,
    signal: (signal) => void child.kill(signal),
    async close() {
      if (open.delete(started) && !lifeline.destroyed) lifeline.ref().end();
      child.kill('SIGKILL');
      await Promise.all([exited, watchdogDone]);
    },
  };
  open.add(started);
  return started;
}

export async function closeEveryProcess(): Promise<void> {
  while (open.size > 0) await Promise.all([...open].map((child) => child.close()));
}

/** Waits for `isReady`. If the process exits or takes too long, kills it and throws with the end of its output. */
export async function untilReady(child: Child, isReady: () => unknown, timeout = 90_000): Promise<void> {
  const problem = await waitFor('it to be ready', async () => !child.running() || isReady(), { timeout }).then(
    () => (child.running() ? undefined : 'it exited'),
    (error: Error) => error.message,
  );
  if (problem === undefined) return;
  await child.close();
  throw new Error(`${child.name} did not start (${problem}):\n${(child.stdout() + child.stderr()).slice(-3000)}`);
}

export async function runToEnd(command: string, args: string[], options: ProcessOptions): Promise<Outcome> {
  const child = startProcess(command, args, options);
  const exit = await child.exited;
  await child.close();
  return { ...exit, stdout: child.stdout(), stderr: child.stderr() };
}

/** Returns stdout, or throws with stderr. */
export async function run(command: string, args: string[], options: ProcessOptions): Promise<string> {
  const { code, stdout, stderr } = await runToEnd(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} failed: ${stderr.trim()}`);
  return stdout;
}

/** `{ port: 1 }` gives `--port=1`. */
export function flags(values: Record<string, string | number | boolean>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}
