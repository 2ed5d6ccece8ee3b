import type { Digest } from '../../model/digest.ts';
import type { Issue } from '../../model/issue.ts';
import { argocdLink } from '../argocd-link.ts';
import { digestViewText } from '../digest-text.ts';
import { fitDigest, type DigestEntry, type DigestPart, type DigestView } from '../digest-view.ts';
import { issueLines } from '../issue-text.ts';
import { acknowledgement, factsInUtc, issueView } from '../issue-view.ts';
import { argocdButton, COLORS, page, safe, type Html } from './html.ts';

export type Mail = { subject: string; text: string; html: string };

/** Base64 makes this 77 KB, and Gmail clips near 102 KB. */
const MOST_BYTES = 56_000;

const SMALL = 'font-size:13px;color:#475467';
const KEY = 'font-family:Menlo,Consolas,monospace;font-size:12px;color:#475467';

export function renderIssue(issue: Issue, now: number, argocdUrl: string | undefined, note?: string): Mail {
  const view = issueView(issue, now);
  const link = argocdLink(argocdUrl, issue.subject);
  const label = `${view.status}: ${view.title}`;
  const remarks = [note, acknowledgement(issue)].filter((line) => line !== undefined);
  const facts = factsInUtc(view).map(
    (fact) =>
      safe`<tr><td valign="top" width="96" style="padding:4px 8px 2px 0;${SMALL}">${fact.label}</td><td style="padding:2px 0;font-size:15px">${fact.value}</td></tr>`,
  );
  const details = view.details.map((line) => safe`<li>${line}</li>`);
  const body = safe`${remarks.map((line) => safe`<p style="margin:0 0 12px">${line}</p>`)}
<table role="presentation" width="100%" cellpadding="0" cellspacing="0" style="table-layout:fixed">${facts}</table>
${view.action && safe`<p style="margin:16px 0;padding:12px;background:#f2f4f7;border-radius:6px"><b>What to do</b><br>${view.action}</p>`}
${argocdButton(link)}
${details.length > 0 ? safe`<ul style="margin:16px 0;padding-left:20px;font-size:14px">${details}</ul>` : undefined}
<p style="margin:16px 0 0;padding-top:12px;border-top:1px solid #e4e7ec;${KEY}">${view.key}</p>`;
  return {
    subject: `[Driftbell] ${view.status}: ${view.summary}`,
    text: [label, '', view.summary, ...remarks, '', ...issueLines(view, link), ''].join('\n'),
    html: page({ tone: view.tone, label, heading: view.summary, body }),
  };
}

export function renderDigest(digest: Digest, argocdUrl: string | undefined): Mail {
  return fitDigest(
    digest,
    (view) => digestMail(view, argocdUrl),
    ({ text, html }) => Buffer.byteLength(text + html) <= MOST_BYTES,
  );
}

function digestMail(view: DigestView, argocdUrl: string | undefined): Mail {
  const link = argocdLink(argocdUrl);
  const body = safe`<p style="margin:0;${SMALL}">${view.period}</p>
${argocdButton(link)}
${view.parts.map((part) => partHtml(part, argocdUrl))}`;
  return {
    subject: `[Driftbell] Digest: ${view.headline}`,
    text: digestViewText(view) + (link ? `\nArgo CD: ${link}\n` : ''),
    html: page({ tone: view.tone, label: 'Driftbell digest', heading: view.headline, body }),
  };
}

function partHtml({ title, entries, more }: DigestPart, argocdUrl: string | undefined): Html {
  return safe`<h2 style="margin:24px 0 6px;font-size:16px">${title}</h2>
${entries.map((entry) => entryHtml(entry, argocdUrl))}
${more > 0 ? safe`<p style="margin:0;${SMALL}">and ${String(more)} more</p>` : undefined}`;
}

function entryHtml({ tone, label, text, key, subject }: DigestEntry, argocdUrl: string | undefined): Html {
  const link = subject?.kind === 'Application' ? argocdLink(argocdUrl, subject) : undefined;
  const name = link ? safe`<a href="${link}" style="color:#175cd3">${key}</a>` : key;
  return safe`<p style="margin:0;padding:8px 0;border-top:1px solid #e4e7ec"><b style="color:${COLORS[tone]}">${label}:</b> ${text}${key && safe`<br><span style="${KEY}">${name}</span>`}</p>`;
}
