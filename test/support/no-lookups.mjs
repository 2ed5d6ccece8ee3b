// Loaded before the code under test, so that an invented name never reaches a resolver, even if that code goes direct.
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import { isIP } from 'node:net';

const { lookup } = dns;
dns.lookup = (hostname, ...rest) => {
  if (isIP(hostname) || hostname === 'localhost') return lookup(hostname, ...rest);
  process.nextTick(rest.at(-1), Object.assign(new Error(`${hostname} was looked up locally`), { code: 'ENOTFOUND' }));
};
syncBuiltinESMExports();
