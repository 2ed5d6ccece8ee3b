import { matcherOf } from '../../src/app/matcher.ts';
import { parseDenials } from '../../src/argocd/admission-text.ts';
import { signaturesOf } from '../../src/argocd/error-signature.ts';
import { explained } from '../../src/argocd/error-text.ts';
import { outageIn } from '../../src/argocd/outage-text.ts';
import { errorReader } from '../../src/argocd/read-error.ts';
import { repositoryName } from '../../src/argocd/sources.ts';
import { readSubscribers } from '../../src/argocd/subscribers.ts';
import { readWarnings } from '../../src/argocd/warning-text.ts';
import { tableText, wrap } from '../../src/cli/output.ts';
import { loadConfig } from '../../src/config/load.ts';
import { broadPartsOf } from '../../src/diff/breadth.ts';
import { duration, embeddedYaml, fields, time } from '../../src/lib/fields.ts';
import { fitsAny, MAX_GLOB_LENGTH } from '../../src/lib/glob.ts';
import { fitsGoGlob } from '../../src/lib/go-glob.ts';
import { redactor } from '../../src/lib/redact.ts';
import { MAX_CRON_LENGTH } from '../../src/lib/schedule.ts';
import { cron } from '../../src/lib/schema.ts';
import { parseTime } from '../../src/lib/typed-time.ts';
import type { WatchedKind } from '../../src/model/facts.ts';
import { parseSelector } from '../../src/model/selector.ts';
import { parseClick } from '../../src/server/slack/parse-click.ts';
import { argumentsOf, wordsOf } from '../../src/server/slack/parse-command.ts';
import { nextPage } from '../../src/server/web/next-page.ts';
import { csvText } from '../../src/views/csv.ts';
import { exampleIssue } from '../../src/views/example-issue.ts';
import { fieldCases, textCases, type Case, type Effort, type Target } from './case.ts';
import { deploymentCases } from './deployments.ts';
import { diffCases } from './diff.ts';
import { digestCases } from './digests.ts';
import { fileCases } from './files.ts';
import { KB, wordsIn, YAML_WORDS } from './inputs.ts';
import { languageCases } from './languages.ts';
import { migrateCases } from './migrate.ts';
import { NOW, SAMPLES } from './objects.ts';
import { RENDERERS, runPipeline } from './pipeline.ts';
import { valueCases } from './values.ts';

const APPLICATION = fields(SAMPLES.get('Application'));
const DENIED = 'admission webhook "validate.example.com" denied the request: ';
const GLOB_WORDS = '* ** *a ? [a-z] [!a] {a,b} {a, } !( !(a) +( *(a|b) @( ) | \\ / **/ ! .'.split(' ');
const CRON_WORDS = ['* ', '*/1', '1-5', ',', '0 0 31 2 *', '0 0 29 2 1#5', 'L', '#', '@daily', '59 '];

/** These kinds share their code with another. */
const SAME_CODE: WatchedKind[] = ['StatefulSet', 'DaemonSet', 'CronJob', 'OCIRepository', 'HelmRepository', 'Bucket'];

let globsTried = 0;

/** Compiled globs are remembered, so a second try of the same one would take no time. */
function unseen(glob: string): string {
  return glob.slice(0, -1) + String.fromCharCode(0x4e00 + (globsTried++ % 20_000));
}

function textTargets(): Target[] {
  const errors = wordsIn('argocd/quoted-values.ts', 'argocd/tool-output.ts', 'argocd/scrub.ts', 'argocd/value-mask.ts');
  const causes = wordsIn(
    'argocd/error-text.ts',
    'argocd/error-signature.ts',
    'argocd/kustomize-text.ts',
    'argocd/error-class.ts',
  );
  const admission = wordsIn('argocd/admission-text.ts', 'argocd/policy-text.ts', 'argocd/warning-text.ts');
  const target = (name: string, size: number, words: string[], run: Target['run']): Target => ({
    name,
    size,
    words,
    run,
  });
  const name = 'a'.repeat(253);
  const issue = exampleIssue(NOW);
  const config = loadConfig({}, {});
  return [
    target(
      'error text',
      64 * KB,
      [...errors, 'x7Kq2 ', 'op: add ', 'a://', 'key "', 'RUNTIME ERROR: a <std> <std>  '],
      (text) => errorReader(APPLICATION)(text),
    ),
    target('tool output', 64 * KB, wordsIn('argocd/tool-output.ts'), (text) =>
      errorReader(APPLICATION, 'withheld')(`\`helm template .\` failed exit status 1: ${text}`),
    ),
    target('causes and signatures', 4 * KB, causes, (text) => [explained(text), signaturesOf(text, APPLICATION)]),
    target('outages', 64 * KB, wordsIn('argocd/outage-text.ts'), (text) =>
      outageIn(text, ['https://git.example.com'], 'east'),
    ),
    target('admission text', 64 * KB, admission, (text) => [parseDenials(text), errorReader({})(DENIED + text)]),
    target('warning text', 4 * KB, admission, (text) => readWarnings([text], {}, APPLICATION)),
    target('subscriptions', 8 * KB, YAML_WORDS, (text) =>
      readSubscribers({ 'notifications.argoproj.io/subscriptions': text }),
    ),
    target('YAML in argocd-cm', 64 * KB, YAML_WORDS, embeddedYaml),
    target('durations and times', 64 * KB, ['1h', '1.', 'ms', '2026-', 'T09:'], (text) => [
      duration(text),
      time(text),
      parseTime(text),
    ]),
    target('cron', MAX_CRON_LENGTH, CRON_WORDS, (text) => cron.safeParse(text)),
    target('globs', MAX_GLOB_LENGTH, GLOB_WORDS, (text) => fitsAny([unseen(text)], name)),
    target("Argo CD's globs", KB, GLOB_WORDS, (text) => fitsGoGlob(unseen(text), name)),
    target('matchers', 64 * KB, ['name=', 'labels.', 'reason=', '='], (text) => matcherOf([text], config)),
    target('ignore rules', 64 * KB, wordsIn('diff/breadth.ts'), (text) =>
      broadPartsOf({ group: '', kind: '*', pointers: [text], jq: [text], managers: [text], from: 'Application' }),
    ),
    target('redaction', 64 * KB, ['://', 'xoxb-', 'secret'], redactor(['secret'])),
    target('Slack clicks', 64 * KB, ['4h ', '999d '], (value) =>
      parseClick({ type: 'block_actions', user: { id: value }, actions: [{ action_id: 'snooze', value }] }),
    ),
    target('Slack commands', 4000, ['<a:', '<@', '"', " '", 'a=', '&amp;', 'for 1', '--comment '], (text) =>
      argumentsOf(wordsOf(text)),
    ),
    target('selectors', 2 * KB, ['a in (', 'a,', 'a!=', '!a', ')'], parseSelector),
    target('repository URLs', 64 * KB, ['git@', 'ssh://', ':22', '.git', '/', '[', '@'], repositoryName),
    target('the page after sign-in', 16 * KB, ['/', '%2F', '/..', '\\'], (text) => nextPage(`/${text}`)),
    target('CSV', 64 * KB, ['=', '"', ';'], (text) => csvText({ cell: String }, [text])),
    target('tables', 64 * KB, [], (text) => [
      wrap(text, 80),
      tableText([
        ['A', 'B'],
        [text, text],
        ['a', 'b'],
      ]),
    ]),
    ...Object.entries(RENDERERS).map(([medium, render]) =>
      target(`rendering for ${medium}`, 64 * KB, ['<!here>', '```', '](', 'https://'], (text) =>
        render({
          ...issue,
          reason: text,
          description: { what: text, why: text, action: text, details: [text] },
        }),
      ),
    ),
  ];
}

export function* allCases(effort: Effort): Generator<Case> {
  for (const target of textTargets()) yield* textCases(target, effort);
  yield* valueCases(effort);
  yield* diffCases(effort);
  yield* languageCases(effort);
  yield* digestCases(effort);
  yield* deploymentCases(effort);
  yield* fileCases(effort);
  yield* migrateCases(effort);
  for (const [kind, sample] of SAMPLES) {
    if (!SAME_CODE.includes(kind)) yield* fieldCases(kind, sample, (object) => runPipeline(kind, object), effort);
  }
}
