import { renderDigest as mailOf } from '../../src/channels/email/render.ts';
import { requestOf } from '../../src/channels/msteams/card.ts';
import { cardOf } from '../../src/channels/msteams/render.ts';
import { renderDigest as slackMessageOf } from '../../src/channels/slack/render-digest.ts';
import { buildDigest } from '../../src/digest/build.ts';
import type { Engine } from '../../src/engine/engine.ts';
import { perObject } from '../../src/lib/memo.ts';
import { DAY } from '../../src/lib/time.ts';
import type { Digest } from '../../src/model/digest.ts';
import type { Issue } from '../../src/model/issue.ts';
import { boundedDigestJson } from '../../src/views/digest-json.ts';
import { digestText } from '../../src/views/digest-text.ts';
import { exampleIssue } from '../../src/views/example-issue.ts';
import { caseOf, copyOf, shapeCases, shareOf, type Case, type Effort } from './case.ts';
import { COMMON_UNITS, KB, randomInputs, repeated, times, type Input } from './inputs.ts';
import { NOW, SAMPLES } from './objects.ts';
import { engineWith } from './pipeline.ts';

const URL = 'https://argocd.example.com';
/** An error text is cut to 1,200 characters before it is stored. */
const LONGEST_TEXT = 2 * KB;
const MANY_ISSUES = 10_000;
/** It sorts every open issue, and is not the work of one input. */
const FLEET_MS = 500;

const RENDERERS: Record<string, (digest: Digest) => unknown> = {
  Slack: (digest) => slackMessageOf(digest, URL),
  mail: (digest) => mailOf(digest, URL),
  Teams: (digest) => requestOf(cardOf({ deliveryId: 'first', content: { kind: 'digest', digest }, now: NOW }, URL)),
  console: digestText,
  webhook: (digest) => JSON.stringify(boundedDigestJson(digest, URL)),
};

/** Spread over the sections of a digest. */
function fleetWith(count: number, text: string): [Engine, resolved: Issue[]] {
  const engine = engineWith('Application', SAMPLES.get('Application'));
  const example = exampleIssue(NOW);
  const issues = times(count, (index) => ({
    ...example,
    key: `${example.key}-${index}`,
    subject: { ...example.subject, name: `${index}${text.slice(0, 250)}` },
    openedAt: NOW - (index % 2) * 2 * DAY,
    firstSeen: NOW - ((index * 7919) % count) * 1000,
    description: { what: text, why: text, action: text, details: [text] },
  }));
  for (const issue of issues) engine.issueIndex.byKey.set(issue.key, issue);
  return [engine, issues.slice(0, count / 3).map((issue) => ({ ...issue, state: 'resolved', resolvedAt: NOW }))];
}

function digestOf([engine, resolved]: [Engine, Issue[]]): Digest {
  const past = { resolved, resolvedOverflow: false, openOn: new Map() };
  return buildDigest(engine, past, { from: NOW - DAY, to: NOW, timezone: 'Europe/Berlin', match: {} });
}

export function* digestCases(effort: Effort): Generator<Case> {
  const size = Math.min(LONGEST_TEXT, effort.longest);
  const many = Math.min(MANY_ISSUES, effort.longest);
  yield* shapeCases('building a digest', { 'long texts': () => fleetWith(90, '<'.repeat(size)) }, digestOf, effort);
  yield* shapeCases("a fleet's digest", { [`${many} issues`]: () => fleetWith(many, 'a') }, digestOf, effort, FLEET_MS);
  const inputs = [
    ...COMMON_UNITS.map((unit) => repeated(unit, size)),
    ...randomInputs(['<!here>', '```', '](', 'https://'], size, 20, effort.seed),
  ];
  const digestWith = perObject(({ text }: Input) => digestOf(fleetWith(90, text)));
  for (const [medium, render] of Object.entries(RENDERERS)) {
    const target = `digest for ${medium}`;
    for (const input of shareOf(target, inputs, effort))
      yield caseOf(target, input.shape, () => copyOf(digestWith(input)), render);
  }
}
