import { once } from 'node:events';
import { copyFileSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { dirname, join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { fileURLToPath } from 'node:url';
import { test, type TestContext } from 'vitest';
import { run } from '../../../scripts/rig/process.ts';
import { runCli } from '../../support/driftbell.ts';
import { startFakeSlack } from '../../support/fake-slack.ts';
import { startHttpProxy, startSocksProxy } from '../../support/forward-proxy.ts';
import { startHookServer } from '../../support/hook-server.ts';
import { configOf, logged, reload } from '../../support/operator.ts';
import type { Stage } from '../../support/stage.ts';
import { waitFor } from '../../support/wait.ts';
import { kubeconfigWith, setStage } from './stage.ts';

const NO_LOOKUPS = {
  NODE_OPTIONS: `--import=${fileURLToPath(new URL('../../support/no-lookups.mjs', import.meta.url))}`,
};
const BEHIND_A_NAME = { server: 'https://api.cluster.test', 'tls-server-name': 'kube-apiserver' };
const PROMPT = 'To sign in, enter the code H7QK2M9ZD';

const scratchOf = (stage: Stage, name: string) => join(dirname(stage.cluster.kubeconfig), `${stage.namespace}-${name}`);

async function stageWithDrift(context: TestContext) {
  const stage = await setStage(context);
  await stage.cluster.installArgoCrds();
  await stage.addApp('shop', { sync: 'OutOfSync' });
  return stage;
}

function withPlugin(stage: Stage, script: string) {
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'sh', args: ['-c', script] };
  return kubeconfigWith(stage, { user: { exec } });
}

/** Its first token is revoked, and neither has an expiry. It prints each on stderr too, as with `set -x`. */
function withChattyPlugin(stage: Stage) {
  const runs = scratchOf(stage, 'runs');
  const script = `[ -e ${runs} ] && token=${stage.cluster.tokens.admin} || token=hunter2; echo >> ${runs}
    printf '${PROMPT}\\n\\033[1m{"got %s\\n' $token >&2; printf '{"status":{"token":"%s"}}' $token`;
  return { kubeconfig: withPlugin(stage, script), runs: () => readFileSync(runs, 'utf8').length };
}

export function asKubectlTests() {
  test.concurrent(
    "scan shows a plugin's prompt, waits out a 429, and reports past the clusters that are broken",
    async (context) => {
      const { expect } = context;
      const stage = await stageWithDrift(context);
      const plugin = withChattyPlugin(stage);
      const socks = stage.own(await startSocksProxy({ 'api.cluster.test': stage.cluster.port }, 'me:hunter2'));
      let requests = 0;
      const busy = createServer((request, response) => {
        if (++requests <= 2) return void response.writeHead(429, { 'retry-after': '1' }).end();
        stage.api.request('GET', request.url!).then(
          (body) => response.end(JSON.stringify(body)),
          () => response.writeHead(404).end(),
        );
      });
      await once(busy.listen(0, '127.0.0.1'), 'listening');
      context.onTestFinished(() => busy.close().closeAllConnections());
      const clusters = Object.entries({
        plugin: plugin.kubeconfig,
        socks: kubeconfigWith(stage, { cluster: { ...BEHIND_A_NAME, 'proxy-url': socks.url } }),
        busy: kubeconfigWith(stage, {
          cluster: { server: `http://127.0.0.1:${(busy.address() as AddressInfo).port}` },
        }),
        failing: withPlugin(stage, 'echo Your session has expired >&2; exit 7'),
      }).map(([name, kubeconfig]) => ({ name, kubeconfig, namespaces: [stage.namespace] }));
      const files = { config: JSON.stringify({ clusters, rules: { OutOfSyncManual: { for: '0s' } } }) };

      const { stdout, stderr } = await runCli(['scan', '--config', 'config', '-o', 'json'], { files, env: NO_LOOKUPS });
      expect(stderr).toContain(PROMPT);
      expect(stderr).toContain('Your session has expired');
      const { issues, notChecked } = JSON.parse(stdout);
      const drifted = issues.filter(({ reason }) => reason === 'OutOfSyncManual').map(({ key }) => key.split('/')[0]);
      expect(drifted.sort()).toEqual(['busy', 'plugin', 'socks']);
      const why = expect.stringMatching(/credential plugin sh failed with exit code 7(?!.*network)/);
      expect(notChecked).toContainEqual({ what: 'Applications in failing', why });
      expect([plugin.runs(), [...new Set(socks.asked)]]).toEqual([2, ['api.cluster.test:443']]);
    },
  );

  test.concurrent(
    'a missing kubeconfig and a plugin that fails or hangs each stop only their own cluster',
    async (context) => {
      const { expect } = context;
      const stage = await stageWithDrift(context);
      const plugin = withChattyPlugin(stage);
      const late = scratchOf(stage, 'late');
      const clusters = [
        { name: 'missing', kubeconfig: late, namespaces: ['empty'] },
        { name: 'hanging', kubeconfig: withPlugin(stage, 'sleep 600'), namespaces: ['empty'] },
        { name: 'failing', kubeconfig: withPlugin(stage, 'exit 7'), namespaces: ['empty'] },
        { name: 'default', kubeconfig: plugin.kubeconfig, namespaces: [stage.namespace] },
      ];
      const rules = { OutOfSyncManual: { for: '0s' }, WatchBlind: { for: '0s' } };
      const driftbell = await stage.run({ clusters, rules }, { wait: false });
      context.onTestFinished(() => driftbell.stop().then(() => {}));
      await stage.untilMessage('shop');
      await stage.untilMessage('missing', 'No kubeconfig at');
      await stage.untilMessage('failing', 'exit code 7');

      expect(await reload(driftbell, configOf(driftbell))).toMatchObject({ msg: 'reloaded' });
      await stage.sync('shop');
      await stage.untilMessage('shop', 'Resolved');
      expect(stage.headlines()).toContain('Critical: WatchBlind · missing');
      copyFileSync(stage.cluster.kubeconfig, late);
      await stage.untilMessage('missing', 'Resolved');

      expect(plugin.runs()).toBe(2);
      expect(logged(driftbell, 'cannot use the kubeconfig')[0]).toMatchObject({ level: 'error', cluster: 'missing' });
      expect(logged(driftbell, 'credential plugin')[0]).toMatchObject({ cluster: 'default', line: PROMPT });
      expect(driftbell.logs()).toHaveLength(driftbell.stderr().trim().split('\n').length);
      expect(driftbell.stderr()).not.toMatch(new RegExp(`hunter2|${stage.cluster.tokens.admin}`));
    },
  );

  test.concurrent(
    'Kubernetes, Slack, Socket Mode and the heartbeat take an https:// proxy, and receivers only if they ask',
    async (context) => {
      const { expect } = context;
      const stage = await stageWithDrift(context);
      const slack = await startFakeSlack({ socketOrigin: 'wss://wss.slack.test' });
      context.onTestFinished(() => slack.stop());
      const [cert, key] = [scratchOf(stage, 'cert'), scratchOf(stage, 'key')];
      const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout ${key} -out ${cert} -subj /CN=slack -addext subjectAltName=DNS:slack.test,DNS:wss.slack.test,IP:127.0.0.1`;
      await run('openssl', request.split(' '), { home: dirname(cert) });
      const identity = { cert: readFileSync(cert), key: readFileSync(key) };
      const tls = createTlsServer(identity, (socket) => {
        const plain = connect(Number(new URL(slack.apiUrl).port), '127.0.0.1').on('error', () => socket.destroy());
        socket
          .on('error', () => {})
          .on('close', () => plain.destroy())
          .pipe(plain)
          .pipe(socket);
      });
      await once(tls.listen(0, '127.0.0.1'), 'listening');
      context.onTestFinished(() => void tls.close());
      const hook = stage.own(await startHookServer());
      const [slackPort, hookPort] = [(tls.address() as AddressInfo).port, Number(new URL(hook.url).port)];
      const hosts = {
        'api.cluster.test': stage.cluster.port,
        'slack.test': slackPort,
        'wss.slack.test': slackPort,
        'hook.test': hookPort,
      };
      const proxy = stage.own(await startHttpProxy(hosts, 'me:hunter2', identity));
      const receivers = {
        chat: { slack: { channel: 'C0ALERTS' } },
        asks: { webhook: { url: 'http://hook.test/asks', proxy: true } },
        alerts: { alertmanager: { url: 'http://hook.test/alerts', proxy: true } },
        loopback: { webhook: { url: `${hook.url}/loopback`, proxy: true } },
        direct: { webhook: { url: 'http://hook.test/direct' } },
        directAlerts: { alertmanager: { url: 'http://hook.test/direct' } },
      };
      const config = {
        clusters: [{ kubeconfig: kubeconfigWith(stage, { cluster: BEHIND_A_NAME }), namespaces: [stage.namespace] }],
        slack: { token: slack.token, appToken: slack.appToken, apiUrl: 'https://slack.test/api/' },
        heartbeat: { url: 'http://hook.test/heartbeat' },
        receivers,
        routes: [{ to: Object.keys(receivers) }],
      };
      const env = { ...NO_LOOKUPS, HTTPS_PROXY: proxy.url, http_proxy: proxy.url, NODE_EXTRA_CA_CERTS: cert };
      const driftbell = await stage.run(config, { env });

      await waitFor('a post and a socket', () => slack.messages.length > 0 && slack.sockets().length > 0);
      await slack.click(slack.messages[0]);
      await waitFor('the click to be shown', () => slack.messages[0].versions.length > 1);
      const paths = () => [...new Set(hook.requests.map(({ path }) => path))].sort();
      await waitFor('every request', () => paths().length >= 4);
      for (const name of ['Webhook direct', 'Alertmanager directAlerts']) {
        await waitFor('a direct attempt', () => driftbell.stderr().includes(`${name} failed (ENOTFOUND)`));
      }
      expect(paths()).toEqual(['/alerts/api/v2/alerts', '/asks', '/heartbeat', '/loopback']);
      expect([...new Set(proxy.asked)].sort()).toEqual([
        'CONNECT api.cluster.test:443',
        'CONNECT slack.test:443',
        'CONNECT wss.slack.test:443',
        'GET http://hook.test/heartbeat',
        'POST http://hook.test/alerts/api/v2/alerts',
        'POST http://hook.test/asks',
      ]);
      expect(driftbell.stderr()).not.toContain('hunter2');
    },
  );
}
