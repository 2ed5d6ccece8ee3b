import { plainLine } from '../lib/text.ts';
import type { ArgoCdUrl } from '../model/argocd.ts';
import { isFluxObjectKind } from '../model/flux-facts.ts';
import type { Issue, Subject } from '../model/issue.ts';
import type { Link } from '../model/template.ts';

/** No Kubernetes name or namespace is longer, so a longer one has no page. */
const LONGEST_PATH = 253 + 1 + 63;

/** An Application's own page, and for anything else the list of Applications. */
export function argocdLink(argocdUrl: ArgoCdUrl | undefined, subject?: Subject): string | undefined {
  const url =
    typeof argocdUrl === 'object' ? (argocdUrl.byCluster.get(subject?.cluster ?? '') ?? argocdUrl.other) : argocdUrl;
  if (!url) return undefined;
  const { origin, pathname } = new URL(url);
  const list = `${origin}${pathname.replace(/(?<!\/)\/+$/, '')}/applications`;
  if (subject?.kind !== 'Application') return list;
  const path = [subject.namespace, subject.name]
    .filter((part) => part !== '')
    .map((part) => encodeURIComponent(plainLine(part)))
    .join('/');
  return path.length > LONGEST_PATH ? list : `${list}/${path}`;
}

/** Argo CD shows nothing of an issue about Flux. */
export function issueLink(argocdUrl: ArgoCdUrl | undefined, { subject, description }: Issue): string | undefined {
  const kind = description.memberKind ?? subject.kind;
  return isFluxObjectKind(kind) || kind.startsWith('Flux ') ? undefined : argocdLink(argocdUrl, subject);
}

/** The link into Argo CD, if there is one, and then the others, as plain text. */
export function linkLines(argocd: string | undefined, links: Link[] = []): string[] {
  return [...(argocd ? [`Argo CD: ${argocd}`] : []), ...links.map(({ text, url }) => `${text}: ${url}`)];
}
