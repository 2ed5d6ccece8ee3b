import { z } from 'zod';
import { mapping, name, orEmpty, unknownWord } from '../lib/schema.ts';
import { shortLine } from '../lib/text.ts';
import type { Render } from '../model/template.ts';
import { parseText, parseUrl } from './liquid.ts';

const MOST_LINKS = 10;
/** Liquid says only that it expected a filter, whatever it could not read after a value. */
const SYNTAX_HINT = 'write ==, "and" and "or" in a condition, and a label with "/" or "." as issue.labels["a.io/b"]';

const source = z
  .string({
    // YAML reads a value that starts with "{" as a mapping.
    error: ({ input }) =>
      typeof input === 'object' && input !== null ? 'must be text, so put it in quotes' : undefined,
  })
  .trim()
  .min(1, { error: 'is empty; give it a value or remove the key', abort: true });

function parsedBy(parse: (source: string) => Render, schema: z.ZodType<string> = source): z.ZodType<Render> {
  return schema.transform((typed, context) => {
    try {
      return parse(typed);
    } catch (error) {
      const cause = shortLine((error as Error).message, 400).replace(/, line:(\d+), col:\d+$/, ', in its line $1');
      context.addIssue({
        code: 'custom',
        message: cause.startsWith('expected "|"') ? `${cause}; ${SYNTAX_HINT}` : cause,
      });
      return z.NEVER;
    }
  });
}

const url = source.regex(/^(https?:\/\/|\{[{%])/i, 'must start with https://, http:// or a Liquid tag');

export const LinksSchema = z
  .array(mapping({ text: parsedBy(parseText), url: parsedBy(parseUrl, url) }))
  .max(MOST_LINKS, `has more than ${MOST_LINKS} links`);

const Template = mapping({ title: parsedBy(parseText).optional(), body: parsedBy(parseText).optional() }).refine(
  ({ title, body }) => title ?? body,
  'needs a title, a body or both',
);

export const TemplatesSchema = z.record(name, orEmpty(Template, {}));

/** What is wrong with the name of a template, if anything. */
export function unknownTemplate(template: string | undefined, templates: object): string | undefined {
  const known = Object.keys(templates);
  if (template === undefined || known.includes(template)) return undefined;
  return known.length > 0
    ? unknownWord('template', template, known)
    : `the template "${template}" needs a top-level templates section`;
}
