/** Checks such as a platform team would write: 13 on single fields, 3 with patterns and 4 with loops. */
const EXPRESSIONS = {
  TracksHead: "object.spec.source.targetRevision == 'HEAD'",
  DefaultProject: "object.spec.project == 'default'",
  AutoSyncOff: '!has(object.spec.?syncPolicy.automated)',
  PruneOff: '!object.spec.?syncPolicy.automated.prune.orValue(false)',
  NoSelfHeal: '!object.spec.?syncPolicy.automated.selfHeal.orValue(false)',
  NoTeam: "!('team' in object.metadata.labels)",
  NoFinalizer: '!has(object.metadata.finalizers)',
  SystemNamespace: "object.spec.destination.namespace in ['default', 'kube-system']",
  PlainHttp: "object.spec.source.repoURL.startsWith('http://')",
  InlineValues: 'has(object.spec.source.helm) && has(object.spec.source.helm.values)',
  LongHistory: 'object.spec.?revisionHistoryLimit.orValue(10) + 1 > 21',
  ManyResources: 'size(object.status.resources) > 5000',
  SyncedByHand: 'has(object.status.operationState.operation.initiatedBy.username)',
  ForeignRepository: String.raw`!object.spec.source.repoURL.matches(r'^https://git\.example\.com/')`,
  OddName: "!object.metadata.name.matches('^[a-z]+-[0-9]+$')",
  FeatureBranch: "object.spec.source.targetRevision.matches('^(feature|fix)/')",
  HoldsSecret: "object.status.resources.exists(r, r.kind == 'Secret')",
  LatestImage: "object.status.summary.images.exists(i, i.endsWith(':latest'))",
  ReplaceOption: "object.spec.?syncPolicy.syncOptions.orValue([]).exists(o, o == 'Replace=true')",
  WithdrawnImage: "object.status.summary.images.exists(i, i.endsWith(':1.99.0'))",
};

export const CUSTOM_RULES = Object.entries(EXPRESSIONS).map(([name, when]) => ({ name, kind: 'Application', when }));

/** One Application in 100 breaks a rule, WithdrawnImage. */
export function breaksCustomRule(index: number): boolean {
  return index % 100 === 99;
}
