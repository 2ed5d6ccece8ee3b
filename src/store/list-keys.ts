import type { Redis } from 'ioredis';
import { WATCHED_KINDS } from '../kinds/index.ts';
import {
  CHECKS_TABLE,
  comparedTable,
  evidenceTable,
  factsTable,
  ISSUES_TABLE,
  RECEIVER_FAILURES_TABLE,
  RECOVERIES_TABLE,
  SILENCES_TABLE,
} from './keys.ts';

export function tablesOfCluster(cluster: string): string[] {
  const facts = [...WATCHED_KINDS, 'AdmissionProbe' as const].map((kind) => factsTable(cluster, kind));
  return [comparedTable(cluster), evidenceTable(cluster), ...facts];
}

export function tablesOf(clusters: string[]): string[] {
  const shared = [ISSUES_TABLE, RECOVERIES_TABLE, SILENCES_TABLE, RECEIVER_FAILURES_TABLE, CHECKS_TABLE];
  return [...shared, ...clusters.flatMap(tablesOfCluster)];
}

export async function scanKeys(redis: Redis, match: string): Promise<string[]> {
  return [...new Set(((await redis.scanStream({ match, count: 1000 }).toArray()) as string[][]).flat())];
}
