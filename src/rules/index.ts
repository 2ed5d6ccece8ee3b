// Every rule, one line each. registry.ts derives the reasons, the categories and the order of evaluation from these.
export { applicationSetRule, progressiveSyncRule } from './application-set.ts';
export { applicationRule } from './application/rule.ts';
export { broadIgnoreRule } from './broad-ignore.ts';
export { coverageRule } from './coverage/rule.ts';
export { customRule } from './custom/rule.ts';
export { fluxControllerRule } from './flux/controller.ts';
export { fluxOutageRule, fluxProgressRule } from './flux/rollups.ts';
export { fluxRule } from './flux/rule.ts';
export { hydrationRule } from './hydration.ts';
export { outageRule } from './outage/rule.ts';
export { rolloutRule } from './rollout.ts';
export { sameErrorRule } from './same-error/rule.ts';
export { selfRule } from './self.ts';
export { staleRule } from './stale/rule.ts';
export { warningRollupRule } from './warning/rollup.ts';
export { warningRule } from './warning/rule.ts';
