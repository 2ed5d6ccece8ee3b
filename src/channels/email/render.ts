import type { ArgoCdUrl } from '../../model/argocd.ts';
import type { Digest } from '../../model/digest.ts';
import type { Issue } from '../../model/issue.ts';
import type { Custom, Link } from '../../model/template.ts';
import { argocdLink, issueLink, linkLines } from '../../views/argocd-link.ts';
import { digestView, type DigestView } from '../../views/digest.ts';
import { fitDigest } from '../../views/digest-fit.ts';
import { digestViewText } from '../../views/digest-text.ts';
import { acknowledgementLine, factsInUtc, issueLines, issueView } from '../../views/issue.ts';
import { digestHtml } from './digest-html.ts';
import { argocdButton, factTable, isSmallEnough, KEY, linkRow, page, safe, SMALL, type Mail } from './html.ts';

export function renderIssue(
  issue: Issue,
  now: number,
  argocdUrl: ArgoCdUrl | undefined,
  note?: string,
  custom?: Custom,
): Mail {
  const view = issueView(issue, now, custom);
  const link = issueLink(argocdUrl, issue);
  const label = `${view.status}: ${view.title}`;
  const remarks = [note, acknowledgementLine(issue)].filter((line) => line !== undefined);
  const details = view.details.map((line) => safe`<li>${line}</li>`);
  const lines = view.body?.split('\n').map((line) => safe`${line}<br>`);
  const body = safe`${lines && safe`<p style="margin:0 0 12px">${lines}</p>`}${remarks.map((line) => safe`<p style="margin:0 0 12px">${line}</p>`)}
${factTable(factsInUtc(view))}
${view.action && safe`<p style="margin:16px 0;padding:12px;background:#f2f4f7;border-radius:6px"><b>What to do</b><br>${view.action}</p>`}
${argocdButton(link)}${linkRow(view.links)}${view.problem && safe`<p style="margin:16px 0;${SMALL}">${view.problem}</p>`}
${view.detailsLead && safe`<p style="margin:16px 0 0;${SMALL}">${view.detailsLead}</p>`}
${details.length > 0 ? safe`<ul style="margin:16px 0;padding-left:20px;font-size:14px">${details}</ul>` : undefined}
<p style="margin:16px 0 0;padding-top:12px;border-top:1px solid #e4e7ec;${KEY}">${view.key}</p>`;
  return {
    subject: `[Driftbell] ${view.status}: ${view.headline}`,
    text: [label, '', view.body ?? view.summary, ...remarks, '', ...issueLines(view, link), ''].join('\n'),
    html: page({
      tone: view.tone,
      ...(view.body ? { label: view.status, heading: view.title } : { label, heading: view.summary }),
      body,
    }),
  };
}

export function renderDigest(digest: Digest, argocdUrl: ArgoCdUrl | undefined, links: Link[] = []): Mail {
  return fitDigest(digest, (candidate) => digestMail(digestView(candidate), argocdUrl, links), isSmallEnough);
}

function digestMail(view: DigestView, argocdUrl: ArgoCdUrl | undefined, links: Link[]): Mail {
  const addresses = linkLines(argocdLink(argocdUrl), links);
  return {
    subject: `[Driftbell] Digest: ${view.headline}`,
    text: digestViewText(view) + addresses.map((line) => `\n${line}\n`).join(''),
    html: digestHtml(view, argocdUrl, links),
  };
}
