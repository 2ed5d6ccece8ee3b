import { summaryOf } from '../../src/views/issue.ts';
import { app, BASE } from './on-call.ts';
import { MINUTE, START, timeline } from './timeline.ts';

const own = { chat: { console: {} }, pager: { console: {} } };

export const TEAMS = {
  ...BASE,
  receivers: { platform: { console: {} } },
  teams: { pay: own, find: own, ship: { chat: own.chat } },
  routes: [
    { match: { labels: { env: 'dev' } }, to: [] },
    { match: { severity: 'critical' }, to: ['team.pager'], continue: true },
    { to: ['team.chat'] },
    { to: ['platform'] },
  ],
};

export const namespace = (name, labels?) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });

/** An Application such as `pay-api` is labelled with the team that its name begins with. */
export const teamApp = (name, labels = {}, options = {}) =>
  app(name, { labels: { team: name.split('-')[0], ...labels }, ...options });

export const withTeams = (objects, config = {}) => timeline({ ...TEAMS, ...config }, objects, { step: MINUTE });

const failing = (message) => ({
  sync: { status: 'Unknown' },
  conditions: [{ type: 'ComparisonError', message }],
});
export const unlicensed = (name) => failing(`the renderer refused ${name}/app.cue: licence expired`);
export const WELL = { sync: { status: 'Synced' }, conditions: [] };

/** What one receiver has heard, without silent edits. */
export const heardBy = (t, receiver) =>
  t.told
    .filter(({ to, did }) => to === receiver && did !== 'update')
    .map(({ at, did }) => `${Math.floor((at - START) / MINUTE)}m ${did}`);

export const lastSeenBy = (t, receiver) => t.told.findLast(({ to }) => to === receiver).issue;

/** Every word that a receiver has been shown. */
export const shownTo = (t, receiver) =>
  t.told
    .filter(({ to }) => to === receiver)
    .flatMap(({ issue, at }) => [summaryOf(issue, at), ...(issue.description.details ?? [])])
    .join('\n');
