import { isMuted, notifyOptionsFor, type NotifyOptions } from '../model/acknowledgement.ts';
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
import { isTeamReceiver, receiversFor } from '../model/teams.ts';
import { definitionOf, isRollup } from '../rules/registry.ts';
import { membersThatRoute } from './members.ts';
import { outsideQuietHoursAt } from './quiet-hours.ts';
import { matchRoutes, type MatchedRoutes, type RoutingContext } from './routes.ts';
import { asAbout, silenceOn } from './silences.ts';

/** `receivers` are those that the issue already has. */
export type Routable = Matchable & Pick<Issue, 'receivers'>;

/** Merges the options of two routes to one receiver. Quiet hours and teams apply only if both routes have them. */
function merged(first: NotifyOptions | undefined, second: NotifyOptions): NotifyOptions {
  if (!first) return second;
  const mention = [...new Set([...(first.mention ?? []), ...(second.mention ?? [])])];
  return {
    mention: mention.length > 0 ? mention : undefined,
    remindEvery: first.remindEvery ?? second.remindEvery,
    quietHours: second.quietHours && first.quietHours,
    escalated: first.escalated ?? second.escalated,
    teams: first.teams && second.teams && [...new Set([...first.teams, ...second.teams])],
  };
}

function optionsByReceiver(
  { routes, teams, subscribers }: MatchedRoutes,
  escalating: Route[],
  settings: Settings,
): Map<string, NotifyOptions> {
  const notifyOptions = new Map<string, NotifyOptions>();
  const add = (name: string, more: NotifyOptions): unknown =>
    notifyOptions.set(name, merged(notifyOptions.get(name), more));
  function addFor(route: Route, names: string[], more: NotifyOptions): void {
    const takers = [...(teams.get(route) ?? [])];
    const named = takers.filter((team) => team !== undefined).sort();
    for (const name of names) {
      if (!isTeamReceiver(name, settings)) add(name, route.match.team ? { ...more, teams: named } : more);
      else
        for (const team of named)
          for (const own of receiversFor([name], team, settings)) add(own, { ...more, teams: [team] });
    }
  }
  for (const route of routes) {
    const { to, mention, remindEvery, quietHours, escalate } = route;
    addFor(route, to, { mention, remindEvery, quietHours });
    if (escalate && escalating.includes(route)) {
      addFor(route, escalate.to, { mention: escalate.mention, remindEvery, quietHours, escalated: true });
    }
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
  const mayHear = (name: string): boolean => [undefined, routingLabels.team].includes(settings.receivers[name]?.team);
  const names = aboutReceiver ? Object.keys(settings.receivers).filter(mayHear) : [CONSOLE_RECEIVER];
  for (const name of names) if (!isFailing(name) || name === CONSOLE_RECEIVER) notifyOptions.set(name, {});
}

/** Receivers that share a channel or a mailing list get one message, under the name of the first to be notified. */
function oncePerAddress(
  notifyOptions: Map<string, NotifyOptions>,
  { receivers }: Routable,
  settings: Settings,
): Map<string, NotifyOptions> {
  const names = [...receivers, ...notifyOptions.keys()].reverse();
  const firstAt = new Map(names.map((name) => [receiverNamed(settings, name)?.address, name]));
  const once = new Map<string, NotifyOptions>();
  for (const [name, each] of notifyOptions) {
    const address = receiverNamed(settings, name)?.address;
    const first = (address && firstAt.get(address)) ?? name;
    once.set(first, merged(once.get(first), each));
  }
  return once;
}

/** Quiet hours do not count as time in which someone could have acknowledged it. */
function unacknowledgedSince(issue: Issue, routes: Route[], now: number): number | undefined {
  if (issue.ack) return undefined;
  const notifiableAt = routes.map(({ quietHours }) => outsideQuietHoursAt(quietHours, issue.severity, now));
  return Math.min(issue.unacknowledgedSince ?? Infinity, ...(notifiableAt.length > 0 ? notifiableAt : [now]));
}

/** Who is notified, and how. `explain` and `route test` call this too, so they name the real receivers. */
export function receiversOf(
  issue: Routable,
  matched: MatchedRoutes,
  escalating: Route[],
  settings: Settings,
): Map<string, NotifyOptions> {
  const routed = optionsByReceiver(matched, escalating, settings);
  if (!matched.isToNoOne) addFallback(routed, issue, settings);
  return oncePerAddress(routed, issue, settings);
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
  return [...receivers, ...receiversOf(issue, matched, [], context.settings).keys()];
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
  const added = [...receiversOf(known, matchRoutes(issue, { ...context, members }), [], settings)]
    .filter(([name]) => !muted.includes(name))
    .map(([name, options]): [string, NotifyOptions] => [name, { ...options, despiteMute: true }]);
  if (added.length === 0) return issue;
  return {
    ...issue,
    receivers: [...issue.receivers, ...added.map(([name]) => name)],
    notifyOptions: { ...issue.notifyOptions, ...Object.fromEntries(added) },
  };
}

/** Adds the receivers that an issue's routes lead to, and escalates it when that is due. */
export function assignReceivers(issue: Issue, context: AssignContext): Staged {
  const { settings, now } = context;
  // An issue that is recovering does not escalate and gets no new receivers.
  if (issue.clearSince !== undefined) return { issue };
  if (issue.state !== 'open' || issue.coveredBy !== undefined || issue.severity === 'info') {
    return { issue: { ...issue, unacknowledgedSince: undefined } };
  }
  if (isMuted(issue)) return { issue: { ...withUnmutedReceivers(issue, context), unacknowledgedSince: undefined } };
  const members = membersThatRoute(issue, context.members);
  // Its members are evaluated after it, and until then nothing says where it goes.
  if (issue.followsMembers && members.length === 0) return { issue };
  const matched = matchRoutes(issue, { ...context, members });
  const since = unacknowledgedSince(issue, matched.routes, now);
  const escalatesAt = ({ escalate }: Route): number => (since ?? Infinity) + (escalate?.after ?? Infinity);
  const escalating = matched.routes.filter((each) => now >= escalatesAt(each));
  const notifyOptions = receiversOf(issue, matched, escalating, settings);

  // A receiver that no route leads to any more is still sent updates, and must go on seeing only its own.
  const dropped = issue.receivers
    .filter((name) => !notifyOptions.has(name))
    .map((name): [string, NotifyOptions] => [name, { teams: notifyOptionsFor(issue, name).teams }]);
  const withOptions = [...notifyOptions, ...dropped].filter(([, each]) => Object.values(each).some(Boolean));
  const next = {
    ...issue,
    receivers: [...new Set([...issue.receivers, ...notifyOptions.keys()])],
    notifyOptions: withOptions.length > 0 ? Object.fromEntries(withOptions) : undefined,
    unacknowledgedSince: since,
  };
  const escalated = withOptions.filter(([name, each]) => each.escalated && !notifyOptionsFor(issue, name).escalated);
  const what = `escalated to ${escalated.map(([name]) => name).join(', ')}`;
  return {
    issue: escalated.length > 0 ? withEntry(next, { at: now, what }) : next,
    evaluateAt: Math.min(...matched.routes.map(escalatesAt).filter((at) => at > now)),
  };
}
