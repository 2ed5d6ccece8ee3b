// The least that any notifier must do: list in pages, watch, and parse. Plain JavaScript, so that it starts as Node does.
// With --slack it posts each drift. With --metrics-port it is an exporter for Prometheus.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { parseArgs } from 'node:util';

const NEWLINE = 0x0a;
const { values: flags } = parseArgs({
  options: { slack: { type: 'string' }, token: { type: 'string' }, 'metrics-port': { type: 'string' } },
});
const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
const access = { ca: atob(ca), headers: { authorization: `Bearer ${users[0].user.token}` } };
const apps = new Map();

async function get(query) {
  const url = `${server}/apis/argoproj.io/v1alpha1/applications?${new URLSearchParams(query)}`;
  const [response] = await once(https.get(url, access), 'response');
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}`);
  return response;
}

function post(name, channel) {
  const headers = { authorization: `Bearer ${flags.token}`, 'content-type': 'application/json' };
  http
    .request(`${flags.slack}chat.postMessage`, { method: 'POST', headers }, (response) => response.resume())
    .end(JSON.stringify({ channel, text: `${name} is out of sync` }));
}

function see({ metadata: { name, labels }, status }) {
  const sync = status.sync.status;
  if (flags.slack && sync === 'OutOfSync' && apps.get(name)?.sync === 'Synced') post(name, labels.channel);
  apps.set(name, { sync, health: status.health.status, labels });
}

function metrics() {
  const sample = ([
    name,
    {
      sync,
      health,
      labels: { channel = '', team, wave = '' },
    },
  ]) =>
    `argocd_app_info{name="${name}",channel="${channel}",team="${team}",wave="${wave}",sync_status="${sync}",health_status="${health}"} 1\n`;
  return [...apps].map(sample).join('');
}

let metadata = { continue: '' };
do {
  const page = JSON.parse((await buffer(await get({ limit: 500, continue: metadata.continue }))).toString());
  page.items.forEach(see);
  metadata = page.metadata;
} while (metadata.continue);
if (flags['metrics-port']) {
  http.createServer((_, response) => response.end(metrics())).listen(Number(flags['metrics-port']), '127.0.0.1');
}
console.log(`listed ${apps.size}`);

let events = 0;
let { resourceVersion } = metadata;
for (;;) {
  let pieces = [];
  for await (const chunk of await get({ watch: true, resourceVersion })) {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      const { object } = JSON.parse(Buffer.concat([...pieces, chunk.subarray(start, end)]).toString());
      pieces = [];
      see(object);
      resourceVersion = object.metadata.resourceVersion;
      if (++events % apps.size === 0) console.log(`pass ${events / apps.size} read`);
    }
    pieces.push(chunk.subarray(start));
  }
}
