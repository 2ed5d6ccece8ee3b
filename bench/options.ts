import { Argument, Command, InvalidArgumentError } from 'commander';

export const REAL_CLUSTER_ROWS = ['latency', 'memory', 'start', 'idle', 'mass-failure'] as const;
const ROWS = [
  ...REAL_CLUSTER_ROWS,
  'reconciled',
  'issues',
  'timers',
  'outage',
  'broken-cluster',
  'clusters',
  'scaling',
  'scaling-pods',
  'teams',
  'web',
] as const;
export type RowName = (typeof ROWS)[number];
const ROWS_WITH_PEERS: RowName[] = ['latency', 'memory', 'mass-failure', 'outage'];

export type Options = { rows: RowName[]; apps?: number; peers: boolean; nodeFlags: string[] };

function between(least: number, most: number): (text: string) => number {
  return (text) => {
    const value = Number(text.replaceAll(',', ''));
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function needsPeers({ peers, rows }: Options): boolean {
  return peers && rows.some((row) => ROWS_WITH_PEERS.includes(row));
}

export function readOptions(): Options {
  const command = new Command('npm run bench --')
    .description('Measures Driftbell beside its peers, and prints a Markdown table. See docs/performance.md.')
    .addArgument(new Argument('[rows...]', 'what to measure (default: all)').choices(ROWS))
    .option('--apps <count>', "the fleet's size, in place of each row's own", between(200, 100_000))
    .option('--no-peers', 'compare only with the bare watcher')
    .option('--node-flags <flags>', 'for each Driftbell process, such as "--cpu-prof --heap-prof"', '')
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
    .parse();
  const { nodeFlags, ...rest } = command.opts<Omit<Options, 'rows' | 'nodeFlags'> & { nodeFlags: string }>();
  const rows = ROWS.filter((row) => command.args.length === 0 || command.args.includes(row));
  return { ...rest, rows, nodeFlags: nodeFlags.split(' ').filter(Boolean) };
}
