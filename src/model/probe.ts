import type { ObjectName, Violation } from './admission.ts';
import type { NotChecked } from './issue.ts';

export type ProbeSettings = { enabled: boolean; every: number; confirmAfter: number; perSecond: number };

/** What one policy says about one object. `id` names the policy, and ends the key. */
export type Warning = {
  id: string;
  resource: ObjectName & { group: string };
  violations: Violation[];
  since: number;
  /** The first probe that has not drawn it since. */
  cleanAt?: number;
  /** Webhooks that were down while it was drawn, and so are not its source. */
  notFrom?: string[];
};

/** What the probes of one Application's resources have shown. */
export type ProbeResult = {
  probedAt: number;
  /** Sums up the Application as it was probed. Another value calls for another probe. */
  trigger: string;
  /** A probe failed in a way that may pass, or a warning awaits its second clean probe. */
  unsettled?: true;
  /** It is not to be probed, so the end of its warnings is no recovery. */
  excluded?: true;
  warnings: Warning[];
  gaps: NotChecked[];
};
