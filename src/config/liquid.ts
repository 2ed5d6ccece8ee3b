import { createRequire } from 'node:module';
import { createContext, Script } from 'node:vm';
import type * as LiquidJs from 'liquidjs';
import { fields } from '../lib/fields.ts';
import { unknownWord } from '../lib/schema.ts';
import { plainLine } from '../lib/text.ts';
import type { Render } from '../model/template.ts';
import { acknowledgedExample } from '../views/example-issue.ts';
import { issueJson } from '../views/json.ts';

/**
 * Liquid takes quadratic time to list a template's variables, hence the short `parseLimit`. `memoryLimit` counts the
 * characters and list items that one render makes.
 */
const LIMITS = { parseLimit: 4000, memoryLimit: 200_000 };
const TIMEOUT_MS = 100;

const FILE_TAGS = ['include', 'render', 'layout'];
/** These repeat nothing, and no chain of them makes a value grow. */
const QUICK_TAGS = ['if', 'elsif', 'else', 'endif', 'unless', 'endunless', 'case', 'when', 'endcase'];
const QUICK_FILTERS = ['default', 'raw', 'downcase', 'upcase', 'slice', 'truncate', 'remove_first', 'remove_last'];
/** Liquid gives these to every value. */
const BUILT_IN_FIELDS = ['size', 'first', 'last'];

/** Loads Liquid at the first template, so that a config without one never does. */
function createLiquid(outputEscape: (value: unknown) => string): LiquidJs.Liquid {
  const { CaptureTag, Liquid } = createRequire(import.meta.url)('liquidjs') as typeof LiquidJs;
  // With `templates`, no name is ever looked for on disk.
  const liquid = new Liquid({ ...LIMITS, templates: {}, strictFilters: true, timezoneOffset: 0, outputEscape });
  for (const tag of FILE_TAGS) delete liquid.tags[tag];
  // Liquid does not count what is captured, so a loop could double a text until it fills the memory.
  class CountedCapture extends CaptureTag {
    override *render(context: LiquidJs.Context): Generator<unknown, void, string> {
      yield* super.render(context);
      context.memoryLimit.use(String(fields(context.bottom())[this.variable]).length);
    }
  }
  liquid.registerTag('capture', CountedCapture);
  return liquid;
}

let timed: { script: Script; context: { work?: () => string } } | undefined;

/** Liquid's own time limit is checked only between tags, and printing one nested list can take minutes. */
function withinTime(work: () => string, tries = 3): string {
  timed ??= { script: new Script('work()'), context: createContext() };
  timed.context.work = work;
  const before = process.cpuUsage();
  try {
    return timed.script.runInContext(timed.context, { timeout: TIMEOUT_MS }) as string;
  } catch (error) {
    if (fields(error).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    // A process that was held back by its CPU limit says nothing about the template.
    const wasHeldBack = process.cpuUsage(before).user / 1000 < TIMEOUT_MS / 4;
    if (wasHeldBack && tries > 1) return withinTime(work, tries - 1);
    throw new Error(`it took more than ${TIMEOUT_MS} ms`, { cause: error });
  }
}

/** Liquid prints nothing for a name that it does not know, which would hide a typing mistake. */
function checkPath(path: unknown[], example: object): void {
  let value: unknown = example;
  for (const [depth, step] of path.entries()) {
    if (Array.isArray(value) && (typeof step === 'number' || step === 'first' || step === 'last')) {
      value = value[0];
      continue;
    }
    if (typeof step !== 'string' || (depth > 0 && BUILT_IN_FIELDS.includes(step))) return;
    const parent = path.slice(0, depth).join('.');
    if (typeof value === 'string') throw new Error(`${parent} is text, and has no field "${step}"`);
    if (Array.isArray(value)) throw new Error(`${parent} is a list, and has no field "${step}"`);
    const known = Object.keys(fields(value));
    // The example cannot show every label, nor what the evidence holds.
    if (known.length === 0 || parent === 'issue.labels') return;
    if (!known.includes(step)) throw new Error(unknownWord(depth === 0 ? 'variable' : `${parent} field`, step, known));
    value = fields(value)[step];
  }
}

/** Whether a template could run for long. It errs towards yes, as for ".." or "|" in plain text. */
function needsTimeLimit(source: string): boolean {
  const tags = Array.from(source.matchAll(/\{%-?\s*(\w*)/g), ([, name = '']) => name);
  const filters = Array.from(source.matchAll(/\|\s*(\w*)/g), ([, name = '']) => name);
  // Each output may be a whole issue.
  if (source.split('{{').length > 10) return true;
  const hasRange = source.includes('..');
  return (
    hasRange || tags.some((tag) => !QUICK_TAGS.includes(tag)) || filters.some((name) => !QUICK_FILTERS.includes(name))
  );
}

function parse(liquid: LiquidJs.Liquid, source: string): Render {
  const parsed = liquid.parse(source);
  const example = { issue: issueJson(acknowledgedExample(0), 0, 'https://argocd.example.com') };
  for (const path of liquid.globalVariableSegmentsSync(parsed, { partials: false })) checkPath(path, example);
  // Each time limit starts a thread and waits for it, which costs far more than a usual link does.
  const run = needsTimeLimit(source) ? withinTime : (work: () => string): string => work();
  return (variables) => {
    const result = run(() => String(liquid.renderSync(parsed, variables)));
    if (result.length > LIMITS.memoryLimit) throw new Error(`it gave more than ${LIMITS.memoryLimit} characters`);
    return result;
  };
}

/** Liquid would print a mapping as "[object Object]", and a list with nothing between its items. */
function readable(value: unknown): string {
  if (Array.isArray(value)) return value.map(readable).join(', ');
  if (typeof value === 'string') return value;
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  return Object.entries(fields(value))
    .flatMap(([key, item]) => (item === null || item === undefined ? [] : `${key}=${readable(item)}`))
    .join(', ');
}

/** The result is plain text, which the channel escapes as a whole. So not even `raw` lets markup through. */
export function parseText(source: string): Render {
  return parse(createLiquid(readable), source);
}

/** Each value is percent-encoded, unless it is itself an address and starts the result. */
export function parseUrl(source: string): Render {
  let address: string | undefined;
  const encoded = (value: unknown): string => {
    const text = plainLine(typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? ''));
    if (/^https?:\/\//.test(text)) address ??= text;
    return encodeURIComponent(text);
  };
  const liquid = createLiquid(encoded);
  // Those who add the filter out of habit must not get a value that is encoded twice.
  liquid.registerFilter('url_encode', { handler: encoded, raw: true });
  const render = parse(liquid, source);
  return (variables) => {
    address = undefined;
    const url = render(variables).trim();
    const start = address === undefined ? undefined : encodeURIComponent(address);
    return start && url.startsWith(start) ? `${address}${url.slice(start.length)}` : url;
  };
}
