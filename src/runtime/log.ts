import { format } from 'node:util';
import pino from 'pino';
import type { Logger } from 'pino';
import { redactor } from '../lib/redact.ts';

/** JSON leaves these as they are, but a terminal acts on them: C1 controls, line separators and text direction. */
const TERMINAL_CONTROLS = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;

type Redact = (text: string) => string;

function redactedJson(json: string, redact: Redact): string {
  return JSON.stringify(JSON.parse(json), (_key, value: unknown) => {
    if (typeof value === 'string') return redact(value);
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [redact(key), inner]));
  });
}

/** Works on the finished line, so that no serializer or child logger can go round it, and leaves it valid JSON. */
function cleanLine(line: string, redact: Redact): string {
  // Without an escape each text stands in the line as it is, so a secret would show there.
  const cleaned = line.includes('\\') || redact(line) !== line ? redactedJson(line, redact) : line.trimEnd();
  return `${cleaned.replace(TERMINAL_CONTROLS, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)}\n`;
}

/** BullMQ warns through the console, in plain text and once for each connection. This logs each such text once. */
export function consoleWarningsTo(log: Pick<Logger, 'warn'>): (...args: unknown[]) => void {
  const seen = new Set<string>();
  return (...args) => {
    const warning = format(...args);
    if (!seen.has(warning)) log.warn({ warning }, 'a library warns');
    seen.add(warning);
  };
}

/** JSON lines on stderr, written synchronously so that the last lines before an exit are kept. */
export function createLog({ level, secrets }: { level: string; secrets: readonly string[] }): Logger {
  const redact = redactor(secrets);
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: (line) => cleanLine(line, redact) },
    },
    pino.destination({ fd: 2, sync: true }),
  );
}
