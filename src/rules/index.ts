import { applicationJudge } from './application.ts';
import { coverageJudge } from './coverage.ts';
import type { Judge } from './judge.ts';
import { staleJudge } from './stale.ts';

/** Rollups come first, so that a cover exists before the issues that it speaks for. */
export const JUDGES: Judge[] = [staleJudge, applicationJudge, coverageJudge];
