import type { Role } from '../config/web.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import { openApp } from '../app/app.ts';
import { createLink, LINK_LASTS } from '../app/sign-in.ts';
import { webUrl } from '../lib/schema.ts';
import { MINUTE } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import { clientFor, type BackendFlags } from './backend.ts';
import { actorOf, flagValue, type ActorFlags } from './flags.ts';
import { print, printJson, type OutputFlags } from './output.ts';

type Flags = BackendFlags & OutputFlags & ActorFlags & { url?: string; role?: Role };

const LOOPBACK: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

function webOrigin({ web, http }: Config): string {
  if (web.url) return web.url;
  const { host: bound, port } = http.listen;
  if (port === 0) throw new UserError('http.listen takes any free port, so give the address with --url.');
  const host = LOOPBACK[bound] ?? bound;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** `origin` is where the link leads unless `--url` says otherwise. */
type Link = { path: string; expiresAt: Date | string; origin: () => string };

async function linkFromStore(options: Flags): Promise<Link> {
  const config = loadConfig(options);
  const grant = { from: 'shell', name: actorOf(options).by, role: options.role ?? 'operator' } as const;
  return { ...(await createLink(await openApp(config), grant)), origin: () => webOrigin(config) };
}

async function linkFromServer(server: string, { role, by }: Flags): Promise<Link> {
  if (role ?? by)
    throw new UserError("With --server the link has the token's name and role. Leave out --role and --by.");
  const call = await clientFor(server);
  return { ...(await call<Link>({ method: 'POST', path: '/sign-in-links', has: 'expiresAt' })), origin: () => server };
}

export async function web(options: Flags): Promise<void> {
  const { server } = options;
  const given = options.url === undefined ? undefined : flagValue('--url', webUrl, options.url);
  const { path, expiresAt, origin } = await (server === undefined
    ? linkFromStore(options)
    : linkFromServer(server, options));
  const url = new URL(path, given ?? origin()).href;
  if (options.output === 'json') return printJson({ url, expiresAt });
  print(url);
  if (process.stderr.isTTY) process.stderr.write(`It signs you in once, within ${LINK_LASTS / MINUTE} minutes.\n`);
}
