import type { ArgoCdUrl } from '../../model/argocd.ts';
import type { Deployment } from '../../model/deployment.ts';
import type { DeploymentSummary } from '../../model/deployment-route.ts';
import type { Link } from '../../model/template.ts';
import { argocdLink, linkLines } from '../../views/argocd-link.ts';
import { deploymentLines, deploymentSummaryView, deploymentView, issueKeysLine } from '../../views/deployment.ts';
import { argocdButton, factTable, linkRow, page, safe, SMALL, type Mail } from './html.ts';

export function renderDeployment(deployment: Deployment, argocdUrl: ArgoCdUrl | undefined, links: Link[] = []): Mail {
  const view = deploymentView(deployment, argocdUrl);
  const label = `${view.status}: ${view.title}`;
  const keys = issueKeysLine(view);
  const applications = view.applications.map(
    ({ name, status, link }) => safe`<li>${link ? safe`<a href="${link}">${name}</a>` : name}: ${status}</li>`,
  );
  const body = safe`${factTable([...view.facts, ...view.images.map((value) => ({ label: 'Image', value }))])}
<ul style="margin:16px 0;padding-left:20px;font-size:14px">${applications}</ul>
${view.rest && safe`<p style="${SMALL}">${view.rest}</p>`}${argocdButton(view.link)}${linkRow(links)}${keys && safe`<p style="${SMALL}">${keys}</p>`}`;
  return {
    subject: `[Driftbell] ${view.headline}`,
    text: [label, '', view.summary, '', ...deploymentLines(view, links), ...(keys ? [keys] : []), ''].join('\n'),
    html: page({ tone: view.tone, label, heading: view.summary, body }),
  };
}

export function renderDeploymentSummary(
  deployments: DeploymentSummary,
  argocdUrl: ArgoCdUrl | undefined,
  links: Link[] = [],
): Mail {
  const { tone, title, summary, lines } = deploymentSummaryView(deployments);
  const link = argocdLink(argocdUrl);
  const body = safe`${lines.map((line) => safe`<p style="margin:8px 0">${line}</p>`)}${argocdButton(link)}${linkRow(links)}`;
  return {
    subject: `[Driftbell] ${title}`,
    text: [title, '', summary, '', ...lines, ...linkLines(link, links), ''].join('\n'),
    html: page({ tone, label: title, heading: summary, body }),
  };
}
