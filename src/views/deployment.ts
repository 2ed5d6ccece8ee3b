import { count, shortLine } from '../lib/text.ts';
import {
  applicationKey,
  progressOf,
  type DeployedApplication,
  type Deployment,
  type DeploymentCause,
  type DeploymentState,
  type ImageChange,
  type Progress,
} from '../model/deployment.ts';
import { failureCategory, type DeploymentEvent, type DeploymentSummary } from '../model/deployment-route.ts';
import { issueKey, type Subject } from '../model/issue.ts';
import { subjectName } from '../model/resource.ts';
import type { ArgoCdUrl } from '../model/argocd.ts';
import type { Link } from '../model/template.ts';
import { argocdLink, linkLines } from './argocd-link.ts';
import type { Tone } from './issue.ts';
import { shortRevision } from './origin.ts';

/** `issueKey` is set on one that failed: the key of its issue, if it stays so. */
export type ApplicationView = { name: string; status: string; link?: string; issueKey?: string };

/** What every channel says about a deployment. Each string is one plain line of limited length, not yet escaped. */
export type DeploymentView = {
  tone: Tone;
  status: string;
  /** The repository or chart, and the revision. */
  title: string;
  /** It starts with "2 of 3 Applications". */
  summary: string;
  /** The three above, for a subject line or a notification. */
  headline: string;
  facts: { label: string; value: string }[];
  /** The first few that changed, and then how many more did. */
  images: string[];
  /** The first few, those that need attention first. `rest` counts the others. */
  applications: ApplicationView[];
  rest?: string;
  link?: string;
};

const APPLICATIONS_NAMED = 10;
const IMAGES_NAMED = 8;
const DEPLOYMENTS_NAMED = 10;

const CAUSES: Record<DeploymentCause, string> = {
  SyncWindowClosed: 'a sync window is closed',
  ManualSync: 'auto-sync is off',
  ControllerFrozen: 'the controller is not working',
  Suspended: 'it is suspended',
  ComparisonFailed: 'the comparison with Git failed',
  SyncFailed: 'the sync failed',
  HookFailed: 'a hook failed',
  Degraded: 'it is degraded',
};

/** In the order in which Applications are listed. */
const STATES: Record<DeploymentState, { word: string; status: string; tone: Tone }> = {
  failed: { word: 'failed', status: 'Deployment failed', tone: 'critical' },
  started: { word: 'in progress', status: 'Deploying', tone: 'info' },
  waiting: { word: 'waiting', status: 'Waiting to deploy', tone: 'neutral' },
  overtaken: { word: 'overtaken by a later commit', status: 'Overtaken', tone: 'neutral' },
  succeeded: { word: 'healthy', status: 'Deployed', tone: 'good' },
  removed: { word: 'deleted', status: 'Deleted while deploying', tone: 'neutral' },
};
const ORDER = Object.keys(STATES) as DeploymentState[];

export function mostUrgentFirst(applications: DeployedApplication[]): DeployedApplication[] {
  return applications
    .map((application) => ({
      application,
      place: `${ORDER.indexOf(application.state)} ${applicationKey(application.subject)}`,
    }))
    .sort((a, b) => (a.place < b.place ? -1 : 1))
    .map(({ application }) => application);
}

export function issueKeyOf(failed: DeployedApplication): string {
  return issueKey(failureCategory(failed), failed.subject);
}

export function applicationLink(
  argocdUrl: ArgoCdUrl | undefined,
  { subject }: DeployedApplication,
): string | undefined {
  return subject.kind === 'Application' ? argocdLink(argocdUrl, subject) : undefined;
}

/** The page of the only Application, or else the list. Argo CD shows nothing of Flux. */
export function deploymentLink(argocdUrl: ArgoCdUrl | undefined, { applications }: Deployment): string | undefined {
  const first = mostUrgentFirst(applications).find(({ subject }) => subject.kind === 'Application');
  return first && argocdLink(argocdUrl, applications.length === 1 ? first.subject : { ...first.subject, kind: '' });
}

/** `apps` for `https://git.example.com/org/apps.git`. */
export function shortRepository(repoURL = ''): string {
  return (
    shortLine(repoURL, 500)
      .split(/[/:]/)
      .findLast(Boolean)
      ?.replace(/\.git$/, '') ?? ''
  );
}

function titleOf({ repoURL, chart, revision, isRollback }: Deployment): string {
  const name = shortLine(chart ?? shortRepository(repoURL), 50);
  return [name, isRollback && 'rolled back to', shortLine(shortRevision(revision), 40)].filter(Boolean).join(' ');
}

/** Why the Applications in one state are so, with a count for each cause unless they all share it. */
function causesOf(applications: DeployedApplication[], state: DeploymentState): string {
  const own = applications.filter((each) => each.state === state);
  const causes = Object.entries(CAUSES).flatMap(([cause, words]) => {
    const { length } = own.filter((each) => each.cause === cause);
    return length === 0 ? [] : length === own.length ? words : `${length} because ${words}`;
  });
  return causes.length > 0 ? ` (${causes.join(', ')})` : '';
}

function summaryOf({ applications, uncompared }: Deployment, { state, done, total, counts }: Progress): string {
  const kinds = new Set(applications.map(({ subject }) => subject.kind));
  const [kind = 'Application'] = kinds.size === 1 ? kinds : [];
  const others = ORDER.filter((each) => each !== 'succeeded' && counts[each] > 0).map(
    (each) => `${counts[each]} ${STATES[each].word}${each === state ? causesOf(applications, state) : ''}`,
  );
  const why = uncompared?.cause ? `, as ${CAUSES[uncompared.cause]}` : '';
  const more = uncompared ? `. Others have yet to be compared with it${why}` : '';
  return [`${done} of ${count(total, shortLine(kind, 30))} healthy`, ...others].join(', ') + more;
}

/** "registry.example.com/shop:1.4 → registry.example.com/shop:1.5". A digest is cut to its start. */
function imageText({ from, to }: ImageChange): string {
  const [before = '', after = ''] = [from, to].map((image = '') =>
    shortLine(image, 300).replace(/(?<=@sha256:[0-9a-f]{12})[0-9a-f]+$/, ''),
  );
  return shortLine(before && after ? `${before} → ${after}` : after ? `${after} (new)` : `${before} (removed)`, 240);
}

function imagesOf(applications: DeployedApplication[]): string[] {
  const distinct = new Map(
    applications.flatMap(({ images }) => images).map((each) => [`${each.to} ${each.from}`, each]),
  );
  const named = [...distinct].sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, IMAGES_NAMED);
  const rest = distinct.size - named.length;
  return [...named.map(([, each]) => imageText(each)), ...(rest > 0 ? [`and ${rest} more`] : [])];
}

function factsOf({ commit, initiatedBy, repoURL }: Deployment): DeploymentView['facts'] {
  const facts = [
    { label: 'Commit', value: shortLine(commit?.message.trimStart().split('\n', 1)[0] ?? '', 200) },
    { label: 'Author', value: shortLine(commit?.author ?? '', 100) },
    { label: 'Started by', value: initiatedBy === 'automated' ? 'automated sync' : shortLine(initiatedBy ?? '', 100) },
    { label: 'Source', value: shortLine(repoURL ?? '', 200) },
  ];
  return facts.filter(({ value }) => value !== '');
}

/** A name has its namespace or its cluster only if the Applications differ in that. */
function namerFor(applications: DeployedApplication[]): (subject: Subject) => string {
  const [hasNamespaces, hasClusters] = (['namespace', 'cluster'] as const).map(
    (part) => new Set(applications.map(({ subject }) => subject[part])).size > 1,
  );
  return (subject) => {
    const own = hasNamespaces ? `${subject.namespace}/${subject.name}` : subject.name;
    const name = shortLine(subject.kind === 'Application' ? own : subjectName(subject), 80);
    return hasClusters ? `${name} in ${shortLine(subject.cluster, 30)}` : name;
  };
}

function applicationView(application: DeployedApplication, name: string, argocdUrl?: ArgoCdUrl): ApplicationView {
  const { state, cause, error } = application;
  return {
    name,
    status: `${STATES[state].word}${cause ? ` (${CAUSES[cause]})` : ''}${error ? `: ${shortLine(error, 200)}` : ''}`,
    link: applicationLink(argocdUrl, application),
    issueKey: state === 'failed' ? shortLine(issueKeyOf(application), 500) : undefined,
  };
}

function headOf(
  deployment: Deployment,
  event?: DeploymentEvent,
): Pick<DeploymentView, 'tone' | 'status' | 'title' | 'summary' | 'headline'> {
  const progress = progressOf(deployment);
  const state = event ?? progress.state;
  const { tone, status: usual } = STATES[state];
  const status = state === 'waiting' && progress.done > 0 ? 'Partly deployed' : usual;
  const [title, summary] = [titleOf(deployment), summaryOf(deployment, progress)];
  return { tone, status, title, summary, headline: `${status}: ${title}: ${summary}` };
}

/** An `event` heads it in place of its state, which may have moved on by the time that is sent. */
export function deploymentView(deployment: Deployment, argocdUrl?: ArgoCdUrl, event?: DeploymentEvent): DeploymentView {
  const { applications } = deployment;
  const named = mostUrgentFirst(applications).slice(0, APPLICATIONS_NAMED);
  const nameOf = namerFor(applications);
  const rest = applications.length - named.length;
  return {
    ...headOf(deployment, event),
    facts: factsOf(deployment),
    images: imagesOf(applications),
    applications: named.map((each) => applicationView(each, nameOf(each.subject), argocdUrl)),
    rest: rest > 0 ? `and ${rest} more, which "driftbell deployments" lists` : undefined,
    link: deploymentLink(argocdUrl, deployment),
  };
}

export function applicationLines({ applications, rest }: DeploymentView): string[] {
  return [...applications.map(({ name, status }) => `- ${name}: ${status}`), ...(rest ? [rest] : [])];
}

/** For a medium that will not announce those issues again, and has no buttons. */
export function issueKeysLine({ applications }: DeploymentView): string | undefined {
  const keys = applications.flatMap((each) => each.issueKey ?? []);
  const lead = keys.length === 1 ? 'its issue has the key' : 'their issues have the keys';
  return keys.length > 0 ? `If this lasts, ${lead} ${keys.join(', ')}` : undefined;
}

/** All but the headline, as plain text. */
export function deploymentLines(view: DeploymentView, links?: Link[]): string[] {
  return [
    ...view.facts.map(({ label, value }) => `${label}: ${value}`),
    ...view.images.map((image) => `Image: ${image}`),
    ...applicationLines(view),
    ...linkLines(view.link, links),
  ];
}

/** Names the first few, failed ones first. */
export function summariseDeployments(deployments: Deployment[]): DeploymentSummary {
  const failed = deployments.filter((each) => progressOf(each).state === 'failed');
  const lines = [...new Set([...failed, ...deployments])].slice(0, DEPLOYMENTS_NAMED).map((each) => {
    const [first] = mostUrgentFirst(each.applications);
    const more = each.applications.length > 1 ? ', …' : '';
    return shortLine(`${headOf(each).headline} (${shortLine(first?.subject.name ?? '', 60)}${more})`, 260);
  });
  return { total: deployments.length, failed: failed.length, lines };
}

export function deploymentSummaryView({ total, failed, lines }: DeploymentSummary): {
  tone: Tone;
  title: string;
  summary: string;
  lines: string[];
} {
  const rest = total - lines.length;
  return {
    tone: failed > 0 ? 'critical' : 'neutral',
    title: count(total, 'more deployment') + (failed > 0 ? `, of which ${failed} failed` : ''),
    summary: 'Too many came at once to send singly.',
    lines: [
      ...lines.map((line) => `- ${line}`),
      ...(rest > 0 ? [`and ${rest} more, which "driftbell deployments" lists`] : []),
    ],
  };
}
