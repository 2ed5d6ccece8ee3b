import { z } from 'zod';
import { fitsAny } from '../lib/glob.ts';
import { name, orEmpty, text } from '../lib/schema.ts';
import type { Matcher, ReceiverSettings, Settings } from '../model/settings.ts';
import { receiversFor } from '../model/teams.ts';
import { ReceiverSchema } from './channels.ts';

// A team's receivers become ordinary ones, named `payments.chat`, so that only routing knows of teams.

const LABEL_VALUE = '[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?';

export const TeamLabel = text
  .regex(
    new RegExp(`^([a-z0-9.-]{1,253}/)?${LABEL_VALUE}$`),
    'is not the key of a label; write it like team or example.com/owner',
  )
  .default('team');

const teamName = text.regex(
  new RegExp(`^${LABEL_VALUE}$`),
  'a team is named by the value of its label: up to 63 letters, digits, "-", "_" and "."',
);

export const TeamsSchema = orEmpty(z.record(teamName, orEmpty(z.record(name, orEmpty(ReceiverSchema, {})), {})), {});

type Teams = z.output<typeof TeamsSchema>;

/** `key` is what it is called within its team, such as `chat`. */
type TeamReceiver = { team: string; key: string; name: string; receiver: ReceiverSettings };

export function teamReceiversOf(teams: Teams): TeamReceiver[] {
  return Object.entries(teams).flatMap(([team, receivers]) =>
    Object.entries(receivers).map(([key, receiver]) => ({
      team,
      key,
      name: `${team}.${key}`,
      receiver: { ...receiver, team },
    })),
  );
}

export function withTeamReceivers(receivers: Settings['receivers'], teams: Teams): Settings['receivers'] {
  return { ...receivers, ...Object.fromEntries(teamReceiversOf(teams).map((each) => [each.name, each.receiver])) };
}

/** A digest to `team.NAME` becomes one for each team. Its other receivers still get the whole of it. */
export function digestsByTeam<Digest extends { to: string[]; match: Matcher }>(
  digests: Digest[],
  settings: Pick<Settings, 'receivers' | 'teams'>,
): Digest[] {
  return digests.flatMap((digest) => {
    const { match } = digest;
    const shared = receiversFor(digest.to, undefined, settings);
    const ofTeams = digest.to.filter((each) => !shared.includes(each));
    const teams = Object.keys(settings.teams).filter((team) => !match.team || fitsAny(match.team, team));
    return [
      { ...digest, to: shared },
      ...teams.map((team) => ({
        ...digest,
        to: receiversFor(ofTeams, team, settings),
        match: { ...match, team: [team] },
      })),
    ].filter(({ to }) => to.length > 0);
  });
}
