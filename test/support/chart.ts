import { devNull } from 'node:os';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { CHART } from '../../scripts/manifests/plain.mjs';
import { run } from '../../scripts/rig/process.ts';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';

/** Runs `helm VERB RELEASE CHART` with these values and an image. Rejects with what Helm says. */
export async function helm(args: string[], values: object = {}, kubeconfig = devNull) {
  const home = scratchFolder('helm');
  const input = stringify({ image: { repository: 'registry.invalid/driftbell' }, ...values });
  try {
    return await run('helm', [...args, CHART, '--values', '-'], { home, input, env: { KUBECONFIG: kubeconfig } });
  } finally {
    removeScratch(home);
  }
}

export async function render(values: object = {}, { release = 'driftbell', namespace = 'driftbell' } = {}) {
  const text = await helm(['template', '--namespace', namespace, release], values);
  const objects: any[] = parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
  const all = (kind: string) => objects.filter((object) => object.kind === kind);
  return {
    objects,
    all,
    pod: all('Deployment')[0].spec.template,
    config: parse(all('ConfigMap')[0].data['driftbell.yaml']),
  };
}
