import { userInfo } from 'node:os';
import { z } from 'zod';
import { namespace } from '../lib/schema.ts';
import { shortLine } from '../lib/text.ts';
import { parseTime } from '../lib/typed-time.ts';
import { UserError } from '../lib/user-error.ts';
import type { Actor } from '../model/acknowledgement.ts';

export type ActorFlags = { by?: string };

function flagError(flag: string, message: string): UserError {
  return new UserError(`${flag}: ${message.replace(/(?<!\?)$/, '.')}`);
}

/** Reads a flag by the rules of the config key that it stands for. */
export function flagValue<Value>(flag: string, schema: z.ZodType<Value>, typed: unknown): Value {
  const result = schema.safeParse(typed);
  if (result.success) return result.data;
  throw flagError(flag, result.error.issues[0]?.message ?? '');
}

export function timeFlag(flag: string, typed: string): number {
  const time = parseTime(typed);
  if (time !== undefined) return time;
  throw new UserError(`${flag} "${typed}" is not a date, time and zone. Write it like 2026-03-02T09:00:00Z.`);
}

export function checkNamespaceFlag(typed: string | undefined): void {
  if (typed === undefined || namespace.safeParse(typed).success) return;
  throw new UserError(`-n "${typed}" is not a namespace name. Give one, in lower case.`);
}

function userName(): string {
  try {
    return process.env.USER || userInfo().username;
  } catch {
    // A container often runs under a user ID that has no name.
    return '';
  }
}

export function actorOf(flags: ActorFlags): Actor {
  const by = shortLine(flags.by ?? userName(), 100);
  if (!by) throw new UserError('Cannot tell who is acting. Give a name with --by.');
  return { by, via: 'cli' };
}

export function parseAppFlag(typed: string): { namespace: string; name: string } {
  const [, namespace, name] = /^([a-z0-9][a-z0-9-]*)\/([a-z0-9][a-z0-9.-]*)$/.exec(typed.trim()) ?? [];
  if (namespace && name) return { namespace, name };
  throw new UserError(`--app "${typed}" is not NAMESPACE/NAME. Write it like argocd/shop.`);
}
