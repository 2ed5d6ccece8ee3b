import type { ApiServer } from '../cluster/connect.ts';
import { createProbeClient, type ProbeClient } from '../cluster/probe.ts';
import type { FactWrite } from '../cluster/tracker.ts';
import { violationLine } from '../model/admission.ts';
import { destinationName, namesOf } from '../model/destination.ts';
import { refOf, type ProbeFact } from '../model/facts.ts';
import type { Warning } from '../model/probe.ts';
import type { ClusterSettings } from '../model/settings.ts';
import { subjectName } from '../model/wording.ts';
import { storedFacts, type Report } from '../store/facts.ts';
import { EVALUATE } from '../store/queues.ts';
import { probeApplication, resourceId, type Findings } from './probe-application.ts';
import { nextToProbe, triggerOf, type Candidate } from './probe-schedule.ts';
import { repeat, type Runtime } from './runtime.ts';

const LOOK_EVERY = 500;

/** The admission probe of one holding of a cluster's lease. */
export type Prober = {
  /** Takes in the Applications that the watcher has stored or removed. */
  notice(writes: FactWrite[]): void;
  /** Rejects when Redis is away or the lease is lost. */
  run(send: (news: Partial<Report>) => Promise<void>, signal: AbortSignal): Promise<void>;
};

function lacking(warnings: Warning[], others: Warning[]): Warning[] {
  const identity = ({ id, resource }: Warning): string => `${id} ${resourceId(resource)}`;
  const known = new Set(others.map(identity));
  return warnings.filter((warning) => !known.has(identity(warning)));
}

export function createProber(
  { config, redis, queues, log }: Runtime,
  cluster: ClusterSettings,
  api: ApiServer,
): Prober {
  const settings = config.admissionProbe;
  const localNames = namesOf(cluster);
  const apps = new Map<string, Candidate>();
  const results = new Map<string, ProbeFact>();

  function follow({ ref, fact }: FactWrite): void {
    if (fact?.kind !== 'Application') return void apps.delete(ref);
    const { namespace, name, uid, optedOut, destination } = fact;
    const isLocal = localNames.includes(destinationName(destination));
    const noticedAt = apps.get(ref)?.noticedAt ?? Date.now();
    const trigger = triggerOf(fact, isLocal);
    apps.set(ref, { cluster: cluster.name, namespace, name, uid, optedOut, isLocal, noticedAt, trigger });
  }

  function logChanges(application: string, before: Warning[], after: ProbeFact | undefined): void {
    const entry = ({ id, resource, violations }: Warning): object => {
      const warning = violations.map(violationLine).join('; ');
      return { cluster: cluster.name, application, resource: subjectName(resource), id, warning };
    };
    const ending = after && !after.excluded ? 'admission warning cleared' : 'admission warning no longer checked';
    for (const warning of lacking(after?.warnings ?? [], before))
      log.warn(entry(warning), 'admission warning appeared');
    for (const warning of lacking(before, after?.warnings ?? [])) log.info(entry(warning), ending);
  }

  async function probe(client: ProbeClient, { isLocal, noticedAt: _, ...app }: Candidate): Promise<ProbeFact> {
    const last = results.get(refOf(app));
    const before = last && last.uid === app.uid ? last.warnings : [];
    const elsewhere = {
      what: `Admission warnings for Applications in ${cluster.name} that deploy to other clusters`,
      why: 'only their own cluster is probed',
    };
    const findings: Findings & { excluded?: true } =
      isLocal && !app.optedOut
        ? await probeApplication({ client, app, confirmAfter: settings.confirmAfter }, before)
        : { excluded: true, warnings: [], gaps: isLocal ? [] : [elsewhere] };
    return { ...app, kind: 'AdmissionProbe', probedAt: Date.now(), ...findings };
  }

  return {
    notice(writes) {
      if (settings.enabled) writes.forEach(follow);
    },

    async run(send, signal) {
      async function store(ref: string, fact?: ProbeFact): Promise<void> {
        await send({ facts: { kind: 'AdmissionProbe', writes: [{ ref, fact }] } });
        logChanges(ref, results.get(ref)?.warnings ?? [], fact);
        if (fact) results.set(ref, fact);
        else results.delete(ref);
        await queues.remind(EVALUATE);
      }
      async function forgetUnprobed(): Promise<void> {
        for (const ref of results.keys()) if (!apps.has(ref) && !signal.aborted) await store(ref);
      }

      for await (const facts of storedFacts(redis, cluster.name, 'AdmissionProbe')) {
        for (const fact of facts) if (fact.kind === 'AdmissionProbe') results.set(refOf(fact), fact);
      }
      if (!settings.enabled) return forgetUnprobed();
      const client = createProbeClient(api, settings, signal);
      await repeat(LOOK_EVERY, signal, async () => {
        for (;;) {
          await forgetUnprobed();
          const app = nextToProbe(apps, results, settings, Date.now());
          const fact = app && (await probe(client, app));
          // A probe that was cut short by our own stopping says nothing about the cluster.
          if (!fact || signal.aborted) return;
          await store(refOf(fact), fact);
        }
      });
    },
  };
}
