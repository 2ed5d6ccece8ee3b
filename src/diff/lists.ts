import { childOf } from './path.ts';

/** The fields by which Kubernetes tells the items of its own lists apart, the most particular first. */
const KEYS = ['containerPort', 'port', 'mountPath', 'devicePath', 'name', 'ip', 'topologyKey', 'uid'];

export type Identity = (item: unknown) => string;

function identityBy(key: string): Identity {
  const isPort = key === 'containerPort' || key === 'port';
  return (item) => JSON.stringify([childOf(item, key), isPort && (childOf(item, 'protocol') ?? 'TCP')]);
}

/** What matches the items of these lists with each other. Undefined when only their position can. */
export function identityIn(...lists: unknown[][]): Identity | undefined {
  return KEYS.filter((key) => lists.every((list) => list.every((item) => childOf(item, key) != null)))
    .map(identityBy)
    .find((identity) => lists.every((list) => new Set(list.map(identity)).size === list.length));
}
