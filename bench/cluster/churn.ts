// Moves each Application's reconciledAt in turn, as Argo CD's controller does. Prints a dot for each write.
// Arguments: a kubeconfig, the fleet's size, the period in milliseconds, and the size of a sample.
// SIGUSR2 turns the same rate of writes on that sample alone, or back on the whole fleet.
import { readFileSync } from 'node:fs';
import { kubeClient } from '../../scripts/rig/kube-client.ts';
import { sleep } from '../../scripts/rig/wait.ts';
import { applicationRef, CHURN_WRITERS, indicesBelow, timestamp } from '../fleet.ts';

const MOST_PERIODS = 20;

const [kubeconfig, size, period, sample] = process.argv.slice(2) as [string, string, string, string];
const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
const api = kubeClient(server, atob(ca), users[0].user.token);
const apps = Number(size);
let turns = 0;
let sampleTurns = 0;
let isOnSample = false;
let dueAt = 0;
process.on('SIGUSR2', () => (isOnSample = !isOnSample));

async function write(): Promise<void> {
  while (turns < apps * MOST_PERIODS) {
    const index = isOnSample ? sampleTurns++ % Number(sample) : turns++ % apps;
    dueAt = Math.max(dueAt + Number(period) / apps, performance.now());
    await sleep(Math.max(0, dueAt - performance.now()));
    await api.patch(applicationRef(index), { status: { reconciledAt: timestamp(Date.now()) } });
    process.stdout.write('.');
  }
}

await Promise.all(indicesBelow(CHURN_WRITERS).map(write));
api.close();
