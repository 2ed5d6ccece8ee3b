import { shortLine } from '../../lib/text.ts';
import type { ArgoCdUrl } from '../../model/argocd.ts';
import type { StormSummary } from '../../model/summary.ts';
import type { Link } from '../../model/template.ts';
import { argocdLink, linkLines } from '../../views/argocd-link.ts';
import { restLine, summaryView, type SummaryView } from '../../views/summary.ts';
import { argocdButton, COLORS, isSmallEnough, linkRow, page, safe, type Mail } from './html.ts';

function mailOf(view: SummaryView, link: string | undefined, links: Link[]): Mail {
  const { tone, title, summary, reasons } = view;
  const members = view.members.map((member) => ({ ...member, summary: shortLine(member.summary, 200) }));
  const rows = members.map(
    (member) =>
      safe`<p style="margin:8px 0"><b style="color:${COLORS[member.tone]}">${member.status}:</b> ${member.summary}<br><small>${member.origin && safe`${member.origin}<br>`}${member.key}</small></p>`,
  );
  const lines = members.map((member) =>
    [`- ${member.status}: ${member.summary}`, member.origin, member.key].filter(Boolean).join('\n  '),
  );
  const body = safe`<p style="margin:0 0 12px">${reasons}</p>${argocdButton(link)}${linkRow(links)}${rows}${restLine(view).map((line) => safe`<p>${line}</p>`)}`;
  return {
    subject: `[Driftbell] ${title} (${reasons})`,
    text: [title, '', summary, reasons, '', ...lines, ...restLine(view), ...linkLines(link, links), ''].join('\n'),
    html: page({ tone, label: title, heading: summary, body }),
  };
}

/** Names as many members as fit. */
export function renderSummary(
  summary: StormSummary,
  now: number,
  argocdUrl: ArgoCdUrl | undefined,
  links: Link[] = [],
): Mail {
  for (let most = summary.worst.length; ; most = Math.floor(most * 0.8)) {
    const mail = mailOf(summaryView(summary, now, most), argocdLink(argocdUrl), links);
    if (most === 0 || isSmallEnough(mail)) return mail;
  }
}
