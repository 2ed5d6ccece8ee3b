import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { GROUPINGS, OUTCOMES } from '../model/history.ts';
import { SEVERITIES } from '../model/issue.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;

function output(): Option {
  return new Option('-o, --output <format>', 'output format').choices(['table', 'json']).default('table');
}

function actor(): Option {
  return new Option('--by <name>', 'who is acting (default: your user name)');
}

/** For a flag that may be given again. A variadic one would swallow the argument after it. */
function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Loads a command only when it is run, so that none loads another's libraries. */
function lazily(
  load: () => Promise<(options: never, ...args: string[]) => Promise<void> | void>,
): (this: Command) => Promise<void> {
  return async function (this: Command): Promise<void> {
    const run = await load();
    await run(this.optsWithGlobals() as never, ...this.args);
  };
}

/** These read a cluster or files, and need no store. */
function addClusterCommands(program: Command): void {
  program
    .command('scan')
    .description('look once at the cluster, or at saved objects; nothing is stored or sent')
    .option('-f, --filename <path...>', 'YAML or JSON files, folders, or - for standard input, in place of the cluster')
    .option('-n, --namespace <name>', 'only issues of this namespace, and the rollups that cover them')
    .option('--at <time>', 'evaluate as of this time, such as 2026-03-02T09:00:00Z (default: now)')
    .addOption(new Option('--fail-on <severity>', 'exit 1 for an issue this severe or worse').choices(SEVERITIES))
    .addOption(output())
    .action(lazily(async () => (await import('./scan.ts')).scan));

  program
    .command('preflight')
    .description('send rendered manifests through a server-side dry run; nothing is written')
    .requiredOption('-f, --filename <path...>', 'YAML or JSON files, folders, or - for standard input')
    .option('--app <namespace/name>', 'the Application whose ignore rules and destination apply')
    .option('-n, --namespace <name>', 'for objects that name none (default: that of --app, then of the context)')
    .addOption(output())
    .action(lazily(async () => (await import('./preflight.ts')).preflight));

  program
    .command('owner <kind/name>')
    .description('say who manages an object, and whether an edit by hand would survive')
    .option('-n, --namespace <name>', "the object's namespace (default: the context's)")
    .option('-f, --filename <path>', 'saved objects, in place of the cluster: the object and its managers', repeated)
    .option('--cluster <name>', 'which configured cluster (default: the one that has the object)')
    .option('--write <field>', 'a field that you mean to change, as a JSON pointer such as /spec/replicas', repeated)
    .option('--delete', 'you mean to delete it')
    .addOption(output())
    .addHelpText('after', '\nExits 1 when the verdict is may-revert or will-revert.')
    .action(lazily(async () => (await import('./owner.ts')).owner));

  program
    .command('migrate')
    .description('print a config made from argocd-notifications-cm, and on stderr what it could not carry over')
    .option('-f, --filename <path...>', 'manifests, kustomize patches, Helm values, folders, or - for standard input')
    .option('-n, --namespace <name>', "the ConfigMap's namespace (default: the only one that has it, then argocd)")
    .option('--cluster <name>', 'which configured cluster, if there are several')
    .action(lazily(async () => (await import('./migrate.ts')).migrateCommand));
}

function addOnCallCommands(program: Command): void {
  program
    .command('issues [matcher...]')
    .description('list pending and open issues; a matcher is KEY=GLOB, such as team=payments')
    .option('-n, --namespace <name>', 'only issues of this namespace, and the rollups that cover them')
    .option('--all', 'add resolved issues')
    .addOption(output())
    .action(lazily(async () => (await import('./issues.ts')).issues));

  program
    .command('deployments [matcher...]')
    .description('list what was deployed, and how it went; a matcher is KEY=GLOB, such as team=payments')
    .option('--since <time>', 'a duration such as 1d, a date, or a time', '7d')
    .addOption(output())
    .action(lazily(async () => (await import('./deployments.ts')).deployments));

  program
    .command('digest')
    .description('print the digest of the last 24 hours')
    .option('--send', 'send each configured digest now')
    .addOption(output())
    .action(lazily(async () => (await import('./digest.ts')).digest));

  const action = (name: 'ack' | 'unack' | 'snooze', description: string): Command =>
    program
      .command(`${name} <key>`)
      .description(description)
      .addOption(actor())
      .addOption(output())
      .action(lazily(async () => (await import('./act.ts'))[name]));
  action('ack', 'acknowledge an issue');
  action('unack', 'undo an acknowledgement');
  action('snooze', 'keep an issue quiet for a time').requiredOption('--for <duration>', 'such as 4h; 0s ends a snooze');

  const silence = program.command('silence').description('keep all matching issues quiet for a time');
  silence
    .command('add [matcher...]')
    .description('add a silence; a matcher is KEY=GLOB, such as project=payments or labels.team=shop')
    .option('--match <matcher...>', 'more matchers')
    .option('--start <time>', 'when it begins, such as 2026-03-02T22:00Z (default: now)')
    .requiredOption('--for <duration>', 'such as 4h')
    .requiredOption('--comment <text>', 'why, for whoever finds it')
    .addOption(actor())
    .addOption(output())
    .action(lazily(async () => (await import('./silence.ts')).silenceAdd));
  silence
    .command('list')
    .description('list the silences and maintenance windows, in force or to come')
    .addOption(output())
    .action(lazily(async () => (await import('./silence.ts')).silenceList));
  silence
    .command('remove <id>')
    .description('end a silence now')
    .addOption(output())
    .action(lazily(async () => (await import('./silence.ts')).silenceRemove));

  program
    .command('web')
    .description('print a link that signs you in to the pages once')
    .option('--url <url>', 'where your browser reaches Driftbell (default: web.url, then http.listen)')
    .addOption(new Option('--role <role>', 'what you may do there (default: operator)').choices(['viewer', 'operator']))
    .addOption(actor())
    .addOption(output())
    .action(lazily(async () => (await import('./web.ts')).web));
}

function addHistoryCommands(program: Command): void {
  const overRange = (name: string, description: string): Command =>
    program
      .command(`${name} [matcher...]`)
      .description(`${description}; a matcher is KEY=GLOB, such as team=payments`)
      .option('--since <time>', 'a duration such as 30d, a date, or a time (default: 90 days before the end)')
      .option('--until <time>', 'the end, written the same way (default: now)')
      .addOption(output().choices(['table', 'json', 'csv']));
  overRange('history', 'list every occurrence, open or ended')
    .addOption(new Option('--outcome <outcome>', 'only those that went this way').choices(OUTCOMES))
    .action(lazily(async () => (await import('./history.ts')).history));
  overRange('report', 'count occurrences, with the time to acknowledge and to fix')
    .addOption(new Option('--by <group>', 'what each row stands for').choices(GROUPINGS).default('team'))
    .action(lazily(async () => (await import('./report.ts')).report));
}

function addDiagnosticCommands(program: Command): void {
  program
    .command('explain <key|kind/name>')
    .description('say why people were told, or were not: facts, timer, route and each delivery')
    .option('-n, --namespace <name>', 'the namespace of the object')
    .addOption(output())
    .action(lazily(async () => (await import('./explain.ts')).explainCommand));
  program
    .command('route')
    .description('work with the routes')
    .command('test [issue...]')
    .description('show where an issue would go: give its key, or words like severity=critical project=payments')
    .option('--match <word...>', 'more such words')
    .addOption(output())
    .action(lazily(async () => (await import('./route-test.ts')).routeTest));
  program
    .command('template')
    .description('work with the templates')
    .command('preview [name]')
    .description('show the message that a template and the links give; nothing is sent')
    .option('--issue <key>', 'a stored issue (default: an example, open and then resolved)')
    .addOption(output())
    .action(lazily(async () => (await import('./template.ts')).templatePreview));
  program
    .command('doctor')
    .description('test every connection and permission, sending no alert')
    .addOption(output())
    .action(lazily(async () => (await import('./doctor.ts')).doctor));
  program
    .command('config')
    .description('work with the configuration')
    .command('check')
    .description('validate the configuration, without connecting to anything')
    .addOption(output())
    .action(lazily(async () => (await import('./config-check.ts')).configCheck));
}

/** Commander's own errors, in the form of ours. */
function errorLine(text: string): string {
  const line = text.trim().replaceAll('\n', ' ');
  return `${line.replace(/^error/, 'driftbell')}\n`;
}

/** The commands that work on the store. Any other would look at this machine, and pass for an answer of the service. */
const WITH_SERVER = 'issues explain ack unack snooze silence digest route template history report deployments web';

function refuseServerUnlessUsed(program: Command, command: Command): void {
  if (program.opts().server !== undefined && !WITH_SERVER.split(' ').includes(command.name()))
    program.error(`error: "${command.name()}" does not work through the API. Leave out --server.`);
}

export function createProgram(): Command {
  const program = new Command('driftbell')
    .description(description ?? '')
    .version(version ?? '')
    .option('--config <file>', 'configuration file (default: $DRIFTBELL_CONFIG)')
    .option('--kubeconfig <file>', 'kubeconfig file (default: $KUBECONFIG, then ~/.kube/config)')
    .option('--context <name>', 'kubeconfig context')
    .option('--server <url>', "work through the service's API with $DRIFTBELL_TOKEN, in place of Redis")
    .hook('preSubcommand', refuseServerUnlessUsed)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(errorLine(text)) })
    .exitOverride();

  program
    .command('run')
    .description('run the service')
    .addOption(new Option('--role <role>', 'which part to run').choices(['all', 'watcher', 'worker']).default('all'))
    // Loading takes a second or two, in which a SIGHUP would end the process. The config is read after that anyway.
    .hook('preAction', () => void process.on('SIGHUP', () => {}))
    .action(lazily(async () => (await import('./run.ts')).run));

  addClusterCommands(program);
  addOnCallCommands(program);
  addHistoryCommands(program);
  addDiagnosticCommands(program);

  return program;
}
