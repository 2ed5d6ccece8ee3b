import type { TestContext } from 'vitest';
import { startAlertmanager } from '../../scripts/rig/alertmanager.ts';
import { startHookServer } from './hook-server.ts';
import { waitFor } from './wait.ts';

/** A real Alertmanager, and what it has told the people behind it. */
export async function startPaging({ onTestFinished }: TestContext) {
  const pager = await startHookServer();
  onTestFinished(() => pager.close());
  const alertmanager = await startAlertmanager({ notify: pager.url });
  onTestFinished(() => alertmanager.close());
  const pages = (): string[] =>
    pager.requests.flatMap(({ body }) => body.alerts.map((alert: any) => `${alert.status} ${alert.labels.severity}`));
  const untilPaged = (page: string) => waitFor(`the page "${page}"`, () => pages().includes(page));
  return { ...alertmanager, pages, untilPaged };
}
