// Moves each Application's reconciledAt in turn, as Argo CD's controller does. Prints a dot for each write.
// Arguments: a kubeconfig, the fleet's size, and the period in milliseconds.
import { readFileSync } from 'node:fs';
import { kubeClient } from '../../scripts/rig/kube-client.ts';
import { sleep } from '../../scripts/rig/wait.ts';
import { applicationRef, indicesBelow, timestamp } from '../fleet.ts';

/** An API server that cannot keep up slows the churn, and gets no backlog. */
const WRITERS = 4;
const MOST_PERIODS = 20;

const [kubeconfig, size, period] = process.argv.slice(2) as [string, string, string];
const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
const api = kubeClient(server, atob(ca), users[0].user.token);
const apps = Number(size);
let turns = 0;
let dueAt = 0;

async function write(): Promise<void> {
  while (turns < apps * MOST_PERIODS) {
    const index = turns++ % apps;
    dueAt = Math.max(dueAt + Number(period) / apps, performance.now());
    await sleep(Math.max(0, dueAt - performance.now()));
    await api.patch(applicationRef(index), { status: { reconciledAt: timestamp(Date.now()) } });
    process.stdout.write('.');
  }
}

await Promise.all(indicesBelow(WRITERS).map(write));
api.close();
