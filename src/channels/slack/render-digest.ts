import type { KnownBlock } from '@slack/web-api';
import type { Digest } from '../../model/digest.ts';
import { argocdLink } from '../argocd-link.ts';
import { digestViewText } from '../digest-text.ts';
import { fitDigest, type DigestPart, type DigestView } from '../digest-view.ts';
import { escaped, ICONS, linkBlocks, markup, MOST_TEXT, plain, type Rendered } from './blocks.ts';

/** Five parts of this size stay under the 12,000 characters near which Slack refuses a message. */
const MOST_PER_PART = 2200;

export function renderDigest(digest: Digest, argocdUrl: string | undefined): Rendered {
  const view = fitDigest(
    digest,
    (candidate) => candidate,
    ({ parts }) => parts.every((part) => escaped(partText(part), Infinity).length <= MOST_PER_PART),
  );
  const asText = (candidate: DigestView): string => escaped(digestViewText(candidate), Infinity);
  return {
    text: escaped(`Driftbell digest: ${view.headline}`, 900),
    blocks: [
      { type: 'header', text: plain(`${ICONS[view.tone]} Driftbell digest: ${view.headline}`, 150) },
      { type: 'context', elements: [plain(view.period, 200)] },
      ...view.parts.flatMap((part): KnownBlock[] => [
        { type: 'section', text: markup(`*${part.title}*`) },
        { type: 'section', text: plain(partText(part), MOST_PER_PART) },
      ]),
      ...linkBlocks(argocdLink(argocdUrl)),
    ],
    fallback: fitDigest(digest, asText, (text) => text.length <= MOST_TEXT),
  };
}

function partText({ entries, more }: DigestPart): string {
  return [
    ...entries.map(({ tone, label, text, key }) => `${ICONS[tone]} ${label}: ${text}${key ? ` (${key})` : ''}`),
    ...(more > 0 ? [`and ${more} more`] : []),
  ].join('\n');
}
