import { notifyOptionsFor, type NotifyOptions, type QuietHours } from '../model/acknowledgement.ts';
import {
  isFiring,
  isSameSubject,
  wasRouted,
  withEntry,
  type Issue,
  type Matchable,
  type Staged,
} from '../model/issue.ts';
import { CONSOLE_RECEIVER, receiverNamed, type Route, type Settings } from '../model/settings.ts';
import { withStateFor } from '../model/team-states.ts';
import { isTeamReceiver, receiversFor } from '../model/teams.ts';
import { definitionOf, isRollup } from '../rules/registry.ts';
import { escalationOf, withoutEscalation } from './escalation.ts';
import { membersThatRoute } from './members.ts';
import { outsideQuietHoursAt } from './quiet-hours.ts';
import { matchRoutes, type MatchedRoutes, type RoutingContext } from './routes.ts';
import { asAbout, silenceOn } from './silences.ts';
import { isByTeam, withTeamsTracked } from './team-states.ts';

/** `receivers` are those that the issue already has. */
export type Routable = Matchable & Pick<Issue, 'receivers'>;

/** Which of two routes' quiet hours hold for a receiver that both lead to. */
type ChooseHours = (first: QuietHours, second: QuietHours) => QuietHours;

/** A rollup's routes are those of different members, and the quiet hours of one must not hold back another. */
function hoursFor({ followsMembers, severity }: Issue, now: number): ChooseHours {
  const endOf = (hours: QuietHours): number => outsideQuietHoursAt(hours, severity, now);
  return (first, second) => (followsMembers && endOf(second) < endOf(first) ? second : first);
}

/** Merges the options of two routes to one receiver. Quiet hours and teams apply only if both routes have them. */
function merged(first: NotifyOptions | undefined, second: NotifyOptions, choose: ChooseHours): NotifyOptions {
  if (!first) return second;
  const mention = [...new Set([...(first.mention ?? []), ...(second.mention ?? [])])];
  return {
    mention: mention.length > 0 ? mention : undefined,
    remindEvery: first.remindEvery ?? second.remindEvery,
    quietHours: first.quietHours && second.quietHours && choose(first.quietHours, second.quietHours),
    escalated: first.escalated ?? second.escalated,
    teams: ifBoth(first.teams, second.teams),
    escalatedFor: ifBoth(first.escalatedFor, second.escalatedFor),
  };
}

function ifBoth(first: string[] | undefined, second: string[] | undefined): string[] | undefined {
  return first && second && [...new Set([...first, ...second])];
}

function optionsByReceiver(
  { routes, teams, subscribers }: MatchedRoutes,
  escalating: MatchedRoutes['teams'],
  settings: Settings,
  choose: ChooseHours,
): Map<string, NotifyOptions> {
  const notifyOptions = new Map<string, NotifyOptions>();
  const add = (name: string, more: NotifyOptions): unknown =>
    notifyOptions.set(name, merged(notifyOptions.get(name), more, choose));
  function addFor(route: Route, takers: Set<string | undefined>, names: string[], more: NotifyOptions): void {
    const named = [...takers].filter((team) => team !== undefined).sort();
    for (const name of names) {
      if (isTeamReceiver(name, settings))
        for (const team of named)
          for (const own of receiversFor([name], team, settings)) add(own, { ...more, teams: [team] });
      else if (route.match.team) add(name, { ...more, teams: named });
      else if (more.escalated && !takers.has(undefined) && isByTeam(route, settings))
        add(name, { ...more, escalatedFor: named });
      else add(name, more);
    }
  }
  for (const route of routes) {
    const { to, mention, remindEvery, quietHours, escalate } = route;
    addFor(route, teams.get(route) ?? new Set(), to, { mention, remindEvery, quietHours });
    const overdue = escalating.get(route);
    if (escalate && overdue)
      addFor(route, overdue, escalate.to, { mention: escalate.mention, remindEvery, quietHours, escalated: true });
  }
  for (const name of subscribers) add(name, {});
  return notifyOptions;
}

/**
 * An issue with no receiver goes to the console. One about a failing receiver is never sent to that receiver's address:
 * if its routes lead nowhere else, it goes to all the other receivers, but not to those of other teams.
 */
function addFallback(
  notifyOptions: Map<string, NotifyOptions>,
  { reason, subject, routingLabels }: Routable,
  settings: Settings,
): void {
  const { aboutReceiver = false } = definitionOf(reason);
  const idOf = (name: string): string => receiverNamed(settings, name)?.address ?? name;
  const isFailing = (name: string): boolean => aboutReceiver && idOf(name) === idOf(subject.name);
  for (const name of notifyOptions.keys()) if (isFailing(name)) notifyOptions.delete(name);
  if (notifyOptions.size > 0) return;
  const mayHear = (name: string): boolean => {
    const { team, takesOnlyDeployments } = settings.receivers[name] ?? {};
    return !takesOnlyDeployments && [undefined, routingLabels.team].includes(team);
  };
  const names = aboutReceiver ? Object.keys(settings.receivers).filter(mayHear) : [CONSOLE_RECEIVER];
  for (const name of names) if (!isFailing(name) || name === CONSOLE_RECEIVER) notifyOptions.set(name, {});
}

/** Receivers that share a channel or a mailing list get one message, under the name of the first to be notified. */
function oncePerAddress(
  notifyOptions: Map<string, NotifyOptions>,
  { receivers }: Routable,
  settings: Settings,
  choose: ChooseHours,
): Map<string, NotifyOptions> {
  const names = [...receivers, ...notifyOptions.keys()].reverse();
  const firstAt = new Map(names.map((name) => [receiverNamed(settings, name)?.address, name]));
  const once = new Map<string, NotifyOptions>();
  for (const [name, each] of notifyOptions) {
    const address = receiverNamed(settings, name)?.address;
    const first = (address && firstAt.get(address)) ?? name;
    once.set(first, merged(once.get(first), each, choose));
  }
  return once;
}

/** Who is notified, and how. `explain` and `route test` call this too, so they name the real receivers. */
export function receiversOf(
  issue: Routable,
  matched: MatchedRoutes,
  escalating: MatchedRoutes['teams'],
  settings: Settings,
  choose: ChooseHours = (first) => first,
): Map<string, NotifyOptions> {
  const routed = optionsByReceiver(matched, escalating, settings, choose);
  if (!matched.isToNoOne) addFallback(routed, issue, settings);
  return oncePerAddress(routed, issue, settings, choose);
}

type AssignContext = Omit<RoutingContext, 'members'> & { members: Issue[] };

/** The receivers for whom a snooze or a silence was meant. `members` are all that the issue covers. */
function mutedReceivers(issue: Issue, context: AssignContext): string[] {
  const { receivers, silence, snooze } = issue;
  const wasAnnounced = receivers.some((name) => !notifyOptionsFor(issue, name).despiteMute);
  if (wasAnnounced && !silence) return receivers;
  // A rollup that was snoozed before it was sent is snoozed for the members that it had then.
  const members = isRollup(issue) ? context.members.filter(({ firstSeen }) => firstSeen <= (snooze?.at ?? 0)) : [];
  const matched = matchRoutes(issue, { ...context, members, silences: [] });
  return [...receivers, ...receiversOf(issue, matched, new Map(), context.settings).keys()];
}

/** One team's snooze or silence must not hide another's issue, so a muted cause still goes to that issue's receivers. */
function withUnmutedReceivers(issue: Issue, context: AssignContext): Issue {
  const { settings, silences, now } = context;
  // A rollup belongs to no one team, so a silence on it is meant for all.
  if (issue.silence && isRollup(issue)) return issue;
  const members = context.members.filter(
    (member) =>
      isFiring(member) &&
      member.severity !== 'info' &&
      !wasRouted(member) &&
      !member.snooze &&
      !isSameSubject(member.subject, issue.subject) &&
      ![member, asAbout(issue, member)].some((each) => silenceOn(each, silences, now)),
  );
  if (members.length === 0) return issue;
  const muted = mutedReceivers(issue, context);
  const known = { ...issue, receivers: muted };
  const added = [...receiversOf(known, matchRoutes(issue, { ...context, members }), new Map(), settings)]
    .filter(([name]) => !muted.includes(name))
    .map(([name, options]): [string, NotifyOptions] => [name, { ...options, despiteMute: true }]);
  if (added.length === 0) return issue;
  return {
    ...issue,
    receivers: [...issue.receivers, ...added.map(([name]) => name)],
    notifyOptions: { ...issue.notifyOptions, ...Object.fromEntries(added) },
  };
}

/** Gives an issue the receivers in `routed`, with their options. */
function withReceivers(issue: Issue, routed: Map<string, NotifyOptions>, now: number): Issue {
  // A receiver that no route leads to any more is still sent updates, and must go on seeing only its own.
  const dropped = issue.receivers
    .filter((name) => !routed.has(name))
    .map((name): [string, NotifyOptions] => {
      const before = notifyOptionsFor(issue, name);
      const { teams, escalatedFor } = before;
      // A rollup loses a route when a member recovers, which is no reason to wake that member's receiver.
      const quietHours = issue.followsMembers ? before.quietHours : undefined;
      return [name, withStateFor(issue, before).snooze ? before : { teams, escalatedFor, quietHours }];
    });
  const withOptions = [...routed, ...dropped].filter(([, each]) => Object.values(each).some(Boolean));
  const next = {
    ...issue,
    receivers: [...new Set([...issue.receivers, ...routed.keys()])],
    notifyOptions: withOptions.length > 0 ? Object.fromEntries(withOptions) : undefined,
  };
  const escalated = withOptions.filter(([name, each]) => each.escalated && !notifyOptionsFor(issue, name).escalated);
  const what = `escalated to ${escalated.map(([name]) => name).join(', ')}`;
  return escalated.length > 0 ? withEntry(next, { at: now, what }) : next;
}

/** Adds the receivers that an issue's routes lead to, and escalates it when that is due. */
export function assignReceivers(given: Issue, context: AssignContext): Staged {
  const { settings, now } = context;
  // An issue that is recovering does not escalate and gets no new receivers.
  if (given.clearSince !== undefined) return { issue: given };
  if (given.state !== 'open' || given.coveredBy !== undefined || given.severity === 'info')
    return { issue: withoutEscalation(given) };
  if (given.silence) return { issue: withoutEscalation(withUnmutedReceivers(given, context)) };
  const members = membersThatRoute(given, context.members);
  // Its members are evaluated after it, and until then nothing says where it goes.
  if (given.followsMembers && members.length === 0) return { issue: given.snooze ? withoutEscalation(given) : given };
  const matched = matchRoutes(given, { ...context, members });
  const tracked = withTeamsTracked(given, matched, members, settings);
  if (tracked.snooze && !tracked.teamStates)
    return { issue: withoutEscalation(withUnmutedReceivers(tracked, context)) };
  const { issue, escalating, evaluateAt } = escalationOf(tracked, matched, context);
  const routed = receiversOf(issue, matched, escalating, settings, hoursFor(issue, now));
  for (const [name, options] of routed) if (withStateFor(issue, options).snooze) routed.delete(name);
  const next = withReceivers(issue, routed, now);
  return { issue: next.snooze ? withUnmutedReceivers(next, context) : next, evaluateAt };
}
