import { failed, ok, type Check } from '../model/check.ts';
import { httpRequest } from './http.ts';

/** For a URL to which any request could notify someone. Only its server is asked, and any answer will do. */
export async function checkServer(name: string, url: string, proxy = true): Promise<Check> {
  try {
    (await httpRequest(new URL(url).origin, { method: 'HEAD', proxy })).destroy();
    return ok(name, 'its server answers; no event was sent');
  } catch (error) {
    return failed(name, `cannot connect (${(error as NodeJS.ErrnoException).code})`, 'Check its URL and the network.');
  }
}
