import { z } from 'zod';
import { textObjects } from './message.ts';

const upTo = (most: number) => z.string().min(1).max(most);
const plain = (most: number) =>
  z.strictObject({ type: z.literal('plain_text'), text: upTo(most), emoji: z.boolean().optional() });
const text = (most: number) =>
  z.union([
    plain(most),
    z.strictObject({ type: z.literal('mrkdwn'), text: upTo(most), verbatim: z.boolean().optional() }),
  ]);
const distinct = (key: string) => (items: any[]) => {
  const ids = items.flatMap((item) => item[key] ?? []);
  return new Set(ids).size === ids.length;
};
const block = (type: string, shape = {}) =>
  z.strictObject({ type: z.literal(type), block_id: upTo(255).optional(), ...shape });

const button = z.strictObject({
  type: z.literal('button'),
  text: plain(75),
  action_id: upTo(255).optional(),
  value: upTo(2000).optional(),
  url: z.url().max(3000).optional(),
  style: z.enum(['primary', 'danger']).optional(),
});

const menu = z.strictObject({
  type: z.literal('static_select'),
  action_id: upTo(255),
  placeholder: plain(150).optional(),
  options: z
    .array(z.strictObject({ text: plain(75), value: upTo(150) }))
    .min(1)
    .max(100),
});

const richSection = z.strictObject({
  type: z.literal('rich_text_section'),
  elements: z.array(
    z.union([
      z.strictObject({ type: z.literal('text'), text: z.string().min(1) }),
      z.strictObject({ type: z.literal('link'), url: z.url(), text: z.string().optional() }),
    ]),
  ),
});

const blocksSchema = z
  .array(
    z.union([
      block('divider'),
      block('rich_text', { elements: z.array(richSection).min(1) }),
      block('header', { text: plain(150) }),
      block('context', { elements: z.array(text(3000)).min(1).max(10) }),
      block('actions', {
        elements: z
          .array(z.union([button, menu]))
          .min(1)
          .max(25)
          .refine(distinct('action_id')),
      }),
      block('section', {
        text: text(3000).optional(),
        fields: z.array(text(2000)).min(1).max(10).optional(),
        accessory: button.optional(),
      }).refine((section: any) => section.text || section.fields),
    ]),
  )
  .max(50)
  .refine(distinct('block_id'));

/** Slack's error code for this content, if it has one. */
export function contentError(text: string, blocks: unknown): string | undefined {
  if (!Array.isArray(blocks)) return 'invalid_blocks_format';
  if (!blocksSchema.safeParse(blocks).success) return 'invalid_blocks';
  if (textObjects(blocks).reduce((sum, object) => sum + object.text.length, 0) > 12_000) return 'msg_blocks_too_long';
  return text === '' && blocks.length === 0 ? 'no_text' : undefined;
}

const scalar = z.union([z.string(), z.number(), z.boolean()]);
const flat = z.record(z.string(), scalar);

export const metadataSchema = z.strictObject({
  event_type: z.string().regex(/^[\w-]+$/),
  event_payload: z.record(z.string(), z.union([scalar, flat, z.array(flat)])),
});
