import { fields, type Fields } from '../../lib/fields.ts';
import { mailbox } from '../../lib/schema.ts';
import { shown, type Notes } from './notes.ts';
import { keyReader, scalar, scalars } from './values.ts';
import {
  credential,
  inline,
  isReference,
  keysIn,
  url,
  variable,
  withReferences,
  type Place,
  type Variables,
} from './variables.ts';

/** One `service.TYPE.NAME`, in Driftbell's terms. */
export type Service = {
  key: string;
  channel: string;
  /** The channel's top-level section, if it has one. */
  section?: Fields;
  /** The recipients that the service itself defines. A webhook has one, with no name. */
  recipients: string[];
  /** The options of a recipient's receiver, or undefined if the service cannot reach it. */
  optionsFor(recipient: string): Fields | undefined;
};

/** `requests` are the templates' blocks for this service, such as a webhook's `path` and `body`. */
type ServiceInput = { key: string; type: string; name: string; settings: unknown; requests: Fields[] };

type Context = ServiceInput & {
  variables: Variables;
  notes: Notes;
  take: (setting: string) => unknown;
  place: (setting: string) => Place;
};

/** A text says why the service cannot be carried over. */
type Convert = (context: Context) => Omit<Service, 'key'> | string;

const lacks = (setting: string): string => `it has no ${setting}. Add that, and migrate again.`;

function single(channel: string, options: Fields): Omit<Service, 'key'> {
  return { channel, recipients: [''], optionsFor: () => options };
}

/** A setting that is no secret, and is copied if it has the right shape. */
function plain({ variables, place }: Context, setting: string, typed: string, isValid: boolean): string {
  return isValid || isReference(typed) ? withReferences(variables, typed) : inline(variables, place(setting));
}

const slack: Convert = ({ key, take, place, variables, notes }) => {
  const [token, apiUrl] = [scalar(take('token')), scalar(take('apiURL'))];
  if (!token) return lacks('token');
  notes.changed.add(
    `${shown(key)}: its token can post and edit as it is. For buttons, and to find a post again after a timeout, use Driftbell's own Slack app and channel IDs (docs/slack.md).`,
  );
  const section = {
    token: credential(variables, token, place('token')),
    ...(apiUrl && { apiUrl: url(variables, apiUrl, place('apiURL'), true) }),
  };
  const optionsFor = (channel: string): Fields | undefined =>
    shown(channel) === channel ? { channel: channel.replace(/^#(?=.)/, '') } : undefined;
  return { channel: 'slack', section, recipients: [], optionsFor };
};

function isMailbox(typed: string): boolean {
  return /^[\p{L}\p{N} "'<>@+._-]+$/u.test(typed) && mailbox.safeParse(typed).success;
}

const email: Convert = (context) => {
  const { take, place, variables } = context;
  const [host, port, from, ...login] = ['host', 'port', 'from', 'username', 'password'].map((each) =>
    scalar(take(each)),
  );
  if (!host || !port || !from) return lacks(host ? (port ? 'from' : 'port') : 'host');
  const encoded = ['username', 'password'].flatMap((setting, index) =>
    login[0] && login[index] ? credential(variables, login[index], place(setting), ', percent-encoded') : [],
  );
  const server = [
    plain(
      context,
      'host',
      host,
      /^[a-z][a-z\d.-]*[a-z]\d*$|^[\d.]{7,15}$/i.test(host) && URL.canParse(`smtp://${host}`),
    ),
    plain(context, 'port', port, /^\d+$/.test(port) && Number(port) <= 65_535),
  ].join(':');
  const section = {
    // Argo CD's mail library uses TLS from the start on this port alone.
    url: `${port === '465' ? 'smtps' : 'smtp'}://${encoded.length > 0 ? `${encoded.join(':')}@` : ''}${server}`,
    from: plain(context, 'from', from, isMailbox(from)),
  };
  function optionsFor(recipient: string): Fields | undefined {
    const to = recipient.split(',').map((each) => each.trim());
    return to.every(isMailbox) ? { to } : undefined;
  }
  return { channel: 'email', section, recipients: [], optionsFor };
};

function basicAuth({ key, name, take, variables, notes }: Context): Fields | undefined {
  const typed = take('basicAuth');
  const { take: part, rest } = keyReader(typed);
  const login = scalars([part('username'), part('password')]);
  if (typed != null && (login.length === 0 || rest().length > 0))
    notes.dropped.add(`The basicAuth of ${shown(key)}: give it just a username and a password, and migrate again.`);
  const from = `base64 of "username:password" from the basicAuth of ${shown(key)}${keysIn(...login.filter(isReference))}`;
  return login.length > 0 ? { Authorization: `Basic ${variable(variables, `${name}_basic_auth`, from)}` } : undefined;
}

function headersOf({ key, take, notes }: Context): [name: string, value: string][] {
  return [take('headers') ?? []].flat().flatMap((header): [string, string][] => {
    const { take: part } = keyReader(header);
    const [name = '', value] = [scalar(part('name')), scalar(part('value'))];
    if (/^content-type$/i.test(name) && value?.includes('json')) return [];
    const isOwn = /^(content-(type|length)|transfer-encoding|webhook-(id|timestamp|signature))$/i.test(name);
    if (value && /^[\w-]+$/.test(name) && shown(name) === name && !isOwn) return [[name, value]];
    const why = isOwn
      ? 'Driftbell sets it itself, and always sends JSON'
      : 'each entry under headers needs a name and a value. Add it by hand';
    notes.dropped.add(`${name ? `The header ${shown(name)}` : 'A header'} of ${shown(key)}: ${why}.`);
    return [];
  });
}

/** A webhook whose templates post to `/repos/…/statuses/…` or `/projects/…/statuses/…` sets commit statuses. */
function commitStatuses(
  context: Context,
  address: string,
  headers: [string, string][],
): ReturnType<Convert> | undefined {
  const { key, requests, variables, place, notes } = context;
  const path = requests.map((each) => scalar(each.path) ?? '').find((each) => each.includes('/statuses/'));
  const token = headers.find(([name]) => /^(authorization|private-token)$/i.test(name))?.[1];
  const channel = path && (path.includes('repos/') ? 'github' : path.includes('projects/') ? 'gitlab' : undefined);
  if (!channel || !token) return undefined;
  notes.changed.add(
    `${shown(key)} sets commit statuses, so it becomes a ${channel} receiver, which words them itself. Its other requests and headers are left out. If a branch rule requires the old status, require Driftbell's (docs/commit-statuses.md).`,
  );
  const base = address.replace(/\/$/, '') + (/^\/?(api\/v\d)\//.exec(path)?.[1]?.replace(/^/, '/') ?? '');
  return single(channel, {
    token: credential(variables, token.replace(/^(token|bearer) /i, ''), place('token')),
    apiUrl: url(variables, base, place('url'), true),
  });
}

const webhook: Convert = (context) => {
  const { key, take, place, requests, variables, notes } = context;
  const [address, typed] = [scalar(take('url')), headersOf(context)];
  if (!address) return lacks('url');
  const statuses = commitStatuses(context, address, typed);
  if (statuses) return statuses;
  const path = requests.some((each) => each.path)
    ? ' Its templates add a path, which Driftbell does not: add it to the url.'
    : '';
  notes.dropped.add(
    `The method and body that templates give ${shown(key)}: Driftbell posts its own JSON (docs/receivers.md). Have the endpoint read that, or put an adapter before one that cannot, such as Discord or Google Chat. For Slack or Teams, use a slack or msteams receiver instead.${path}`,
  );
  const headers = {
    ...Object.fromEntries(typed.map(([name, value]) => [name, credential(variables, value, place(`${name} header`))])),
    ...basicAuth(context),
  };
  return single('webhook', {
    url: url(variables, address, place('url')),
    ...(Object.keys(headers).length > 0 && { headers }),
  });
};

/** For a service whose recipients are the keys of a map of credentials. */
function keyed(channel: string, setting: string, option: string): Convert {
  return ({ key, name, take, variables }) => {
    const values = new Map(
      Object.entries(fields(take(setting))).map(([recipient, value]) => [recipient, scalar(value)]),
    );
    if (values.size === 0) return lacks(setting);
    function optionsFor(recipient: string): Fields | undefined {
      const value = values.get(recipient);
      const place = { key, setting: `${setting}.${shown(recipient)}`, name: `${name}_${shown(recipient)}_${option}` };
      return value ? { [option]: credential(variables, value, place) } : undefined;
    }
    return { channel, recipients: [...values.keys()], optionsFor };
  };
}

const teamsWorkflows = keyed('msteams', 'recipientUrls', 'url');

const teams: Convert = (context) => {
  context.notes.changed.add(
    `${shown(context.key)}: Driftbell posts to Workflows. Replace each URL of an Office 365 connector with a workflow's (docs/msteams.md).`,
  );
  return teamsWorkflows(context);
};

const alertmanager: Convert = (context) => {
  const { key, take, place, variables, notes } = context;
  const [targets, scheme, path, token] = [
    scalars(take('targets')),
    take('scheme'),
    scalar(take('apiPath')),
    scalar(take('bearerToken')),
  ];
  if (targets.length === 0) return lacks('targets');
  notes.changed.add(
    `${shown(key)}: alerts get Driftbell's names and labels (docs/receivers.md). Check Alertmanager's routes.`,
  );
  const urls = targets.map((target, index) =>
    url(
      variables,
      `${scheme === 'https' ? scheme : 'http'}://${target}${path ?? ''}`,
      place(`URL of target ${index + 1}`),
      true,
    ),
  );
  const basic = basicAuth(context);
  const headers = token ? { Authorization: `Bearer ${credential(variables, token, place('bearerToken'))}` } : basic;
  return single('alertmanager', { url: urls, ...(headers && { headers }) });
};

const github: Convert = (context) => {
  const { key, take, place, requests, variables, notes } = context;
  const [id, installation, privateKey, base] = ['appID', 'installationID', 'privateKey', 'enterpriseBaseURL'].map(
    (each) => scalar(take(each)),
  );
  if (!id || !installation || !privateKey) return lacks('appID, installationID or privateKey');
  const others = ['deployment', 'checkRun', 'pullRequestComment'].filter((block) =>
    requests.some((each) => each[block]),
  );
  if (others.length > 0)
    notes.dropped.add(
      `The ${others.join(' and ')} that templates send to ${shown(key)}: Driftbell sets only commit statuses. Make these from a webhook's deployment events.`,
    );
  notes.changed.add(
    `${shown(key)}: Driftbell words commit statuses itself. If a branch rule requires the old status, require Driftbell's (docs/commit-statuses.md).`,
  );
  const app = {
    id: plain(context, 'appID', id, /^\d+$/.test(id)),
    installationId: plain(context, 'installationID', installation, /^\d+$/.test(installation)),
    privateKey: credential(variables, privateKey, place('privateKey')),
  };
  const apiUrl = base && (isReference(base) ? base : base.replace(/(\/api\/v3)?\/?$/, '/api/v3'));
  return single('github', { app, ...(apiUrl && { apiUrl: url(variables, apiUrl, place('enterpriseBaseURL'), true) }) });
};

const CONVERTERS = new Map<string, Convert>([
  ['slack', slack],
  ['email', email],
  ['webhook', webhook],
  ['teams', teams],
  ['teams-workflows', teamsWorkflows],
  ['pagerdutyv2', keyed('pagerduty', 'serviceKeys', 'routingKey')],
  [
    'pagerduty',
    () =>
      "it uses PagerDuty's REST API. Add an Events API v2 integration, and a pagerduty receiver with its key (docs/pagerduty.md).",
  ],
  ['alertmanager', alertmanager],
  ['github', github],
]);

const IN_ALERTMANAGER = ['opsgenie', 'telegram', 'pushover', 'webex', 'rocketchat', 'mattermost'];

function noChannel({ type }: Context): string {
  const instead = IN_ALERTMANAGER.includes(type)
    ? 'an alertmanager receiver, and let Alertmanager pass alerts on'
    : 'a webhook receiver, with an adapter';
  return `Driftbell has no channel for ${shown(type)}. Use ${instead} (docs/receivers.md).`;
}

const CURES: [setting: RegExp, cure: string][] = [
  [/^insecure/i, 'Driftbell always checks certificates. Give it your CA with NODE_EXTRA_CA_CERTS.'],
  [/^(username|icon)$/i, "Set the name and icon in the Slack app's settings."],
  [/^html$/i, 'Driftbell sends each mail as both text and HTML. Nothing is needed.'],
  [/^signingSecret$/i, 'Set slack.signingSecret only if you want buttons over HTTP (docs/slack.md).'],
  [/^(retry|timeout|maxIdle|maxConns|idleConn)/i, 'Driftbell has its own timeouts and retries. Nothing is needed.'],
];

/** Undefined, with a note, if Driftbell cannot send there. */
export function convertService(input: ServiceInput, variables: Variables, notes: Notes): Service | undefined {
  const { key, type, name, settings } = input;
  const { take, rest } = keyReader(settings);
  const place = (setting: string): Place => ({ key, setting, name: `${name}_${setting}` });
  const service = (CONVERTERS.get(type) ?? noChannel)({ ...input, variables, notes, take, place });
  if (typeof service === 'string') return void notes.dropped.add(`${shown(key)}: ${service}`);
  for (const setting of rest()) {
    const cure =
      CURES.find(([shape]) => shape.test(setting))?.[1] ??
      'Driftbell has no such setting. See docs/configuration.md for those that it has.';
    notes.dropped.add(`The ${shown(setting)} of ${shown(key)}: ${cure}`);
  }
  return { key, ...service };
}
