import { execFileSync } from 'node:child_process';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { root } from '../setup/shell.mjs';

export const CHART = join(root, 'deploy/helm/driftbell');

/** No one can register a name under .invalid, so a manifest that is applied unchanged pulls nothing. */
const PLACEHOLDER_IMAGE = 'registry.invalid/driftbell';

export const PLAIN_MANIFESTS = [
  {
    file: join(root, 'deploy/driftbell.yaml'),
    about: [
      `Replace ${PLACEHOLDER_IMAGE} with your own build of the image.`,
      'It needs the namespace driftbell, and there the Secrets driftbell and driftbell-redis. See docs/install.md.',
    ],
    args: ['--set', 'envSecrets={driftbell}'],
  },
  {
    file: join(root, 'deploy/admission-probe.yaml'),
    about: [
      'Rights for the admission probe, for the account in driftbell.yaml. See docs/policy.md.',
      'Apply the whole file or none of it. It needs Kubernetes 1.30 or later.',
    ],
    args: ['--set', 'config.admissionProbe.enabled=true', '--show-only', 'templates/admission-probe.yaml'],
  },
];

export function renderPlain({ about, args }) {
  const template = ['template', 'driftbell', CHART, '--namespace', 'driftbell'];
  const rendered = execFileSync('helm', [...template, '--set', `image.repository=${PLACEHOLDER_IMAGE}`, ...args], {
    encoding: 'utf8',
    env: { ...process.env, KUBECONFIG: devNull },
  });
  const documents = rendered.split(/^---\n/m).map((text) => text.replace(/^# Source: .*\n/, '').trim());
  // Helm puts kinds that it does not know last, but the guard must be applied before the right that it guards.
  const isGuard = (text) => /^kind: ValidatingAdmissionPolicy/m.test(text);
  const ordered = documents.filter(Boolean).sort((one, other) => isGuard(other) - isGuard(one));
  const header = ['Generated from deploy/helm/driftbell by `npm run manifests`.', ...about].map((line) => `# ${line}`);
  return `${header.join('\n')}\n${ordered.join('\n---\n')}\n`;
}
