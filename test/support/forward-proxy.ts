import { once } from 'node:events';
import { createServer as createHttpServer, request, type IncomingMessage } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';

/** Invented names, and the loopback port that each stands for. The proxy refuses any other, and looks nothing up. */
type Hosts = Record<string, number>;

async function listening(server: Server, scheme: string, login: string | undefined, asked: string[]) {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    address,
    url: `${scheme}://${login ? `${login.split(':').map(encodeURIComponent).join(':')}@` : ''}${address}`,
    asked,
    async close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

function relay(client: Socket, port: number, greeting: string | Buffer) {
  const upstream = connect(port, '127.0.0.1', () => {
    client.write(greeting);
    client.pipe(upstream).pipe(client);
  });
  upstream.on('error', () => client.destroy());
  client.on('close', () => upstream.destroy());
}

/** An HTTP proxy as in RFC 9110. `login` is `user:password`. With `tls` it is an `https://` one. */
export function startHttpProxy(hosts: Hosts, login?: string, tls?: { cert: Buffer; key: Buffer }) {
  const asked: string[] = [];
  function refusalOf({ method, url, headers }: IncomingMessage, host: string) {
    asked.push(`${method} ${url}`);
    if (login && headers['proxy-authorization'] !== `Basic ${btoa(login)}`) return 407;
    return Object.hasOwn(hosts, host) ? undefined : 403;
  }
  const server = tls ? createHttpsServer(tls) : createHttpServer();
  server.on('request', (incoming, response) => {
    const { hostname, pathname, search } = new URL(incoming.url!);
    const status = refusalOf(incoming, hostname);
    if (status) return void response.writeHead(status).end();
    const { 'proxy-authorization': _, ...headers } = incoming.headers;
    const to = { host: '127.0.0.1', port: hosts[hostname], method: incoming.method, path: pathname + search, headers };
    const upstream = request(to, (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers)));
    incoming.pipe(upstream.on('error', () => response.destroy()));
  });
  server.on('connect', (incoming, client: Socket) => {
    const host = incoming.url!.split(':')[0];
    const status = refusalOf(incoming, host);
    if (status) client.end(`HTTP/1.1 ${status} No\r\n\r\n`);
    else relay(client, hosts[host], 'HTTP/1.1 200 Connection established\r\n\r\n');
  });
  return listening(server, tls ? 'https' : 'http', login, asked);
}

/** A SOCKS 5 proxy as in RFC 1928 and 1929, which takes only names. */
export function startSocksProxy(hosts: Hosts, login?: string) {
  const asked: string[] = [];
  const reply = (code: number) => Buffer.of(5, code, 0, 1, 0, 0, 0, 0, 0, 0);
  const server = createServer(async (client) => {
    const next = () => new Promise<Buffer>((resolve) => client.once('data', resolve));
    await next();
    client.write(Buffer.of(5, login ? 2 : 0));
    if (login) {
      const sent = await next();
      const isRight = `${sent.subarray(2, 2 + sent[1]).toString()}:${sent.subarray(3 + sent[1]).toString()}` === login;
      if (!isRight) return void client.end(Buffer.of(1, 1));
      client.write(Buffer.of(1, 0));
    }
    const wish = await next();
    const host = wish[3] === 3 ? wish.subarray(5, -2).toString() : 'an address';
    asked.push(`${host}:${wish.readUInt16BE(wish.length - 2)}`);
    if (Object.hasOwn(hosts, host)) relay(client, hosts[host], reply(0));
    else client.end(reply(2));
  });
  return listening(server, 'socks5', login, asked);
}
