import type { Description, Resolution, Severity } from './issue.ts';
import type { Settings } from './settings.ts';

/** In a list of receivers, `team.chat` stands for the receiver `chat` of the team. */
export const TEAM_PREFIX = 'team.';

/** What one team's receivers are told of a rollup. `why` and `details` are those of one of the team's own members. */
export type TeamPart = Pick<Description, 'why' | 'details'> & {
  affected: number;
  memberKind: string;
  severity: Severity;
  /** Of its first few members. */
  names: string[];
  keys: string[];
};

/** When an issue stopped being a team's, and how. Without `ended`, when it became that team's again. */
export type TeamChange = { at: number; ended?: Resolution };

/** Team names come from labels, so one may be `constructor`. */
export function ofTeam<Value>(byTeam: Record<string, Value> | undefined, team: string | undefined): Value | undefined {
  return byTeam && team !== undefined && Object.hasOwn(byTeam, team) ? byTeam[team] : undefined;
}

/** A receiver that is really named `team.chat` is an ordinary one. */
export function isTeamReceiver(name: string, { receivers }: Pick<Settings, 'receivers'>): boolean {
  return name.startsWith(TEAM_PREFIX) && !Object.hasOwn(receivers, name);
}

/** Puts the team's own receivers in place of each `team.NAME`, and leaves out those that it does not have. */
export function receiversFor(
  names: string[],
  team: string | undefined,
  settings: Pick<Settings, 'receivers' | 'teams'>,
): string[] {
  const own = ofTeam(settings.teams, team) ?? {};
  return names.flatMap((name) => {
    if (!isTeamReceiver(name, settings)) return name;
    const key = name.slice(TEAM_PREFIX.length);
    return Object.hasOwn(own, key) ? `${team}.${key}` : [];
  });
}
