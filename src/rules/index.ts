import { applicationJudge } from './application/judge.ts';
import { ignoreJudge } from './broad-ignore.ts';
import { coverageJudge } from './coverage/judge.ts';
import { fluxJudge } from './flux.ts';
import type { Judge } from './judge.ts';
import { outageJudge } from './outage.ts';
import { selfJudge } from './self.ts';
import { staleJudge } from './stale/judge.ts';
import { warningJudge } from './warning/judge.ts';
import { warningRollupJudge } from './warning/rollup.ts';

/** Rollups come first, so that a cover exists before the issues that it speaks for. */
export const JUDGES: Judge[] = [
  selfJudge,
  staleJudge,
  outageJudge,
  applicationJudge,
  fluxJudge,
  coverageJudge,
  ignoreJudge,
  warningRollupJudge,
  warningJudge,
];
