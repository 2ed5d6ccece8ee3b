/** One pattern that matches any of these, which may be patterns or their source texts. */
export function anyOf(patterns: (RegExp | string)[], flags = 'g'): RegExp {
  return new RegExp(patterns.map((each) => (typeof each === 'string' ? each : each.source)).join('|'), flags);
}

/** The source of a pattern that matches just this text. */
export function escapeRegExp(text: string): string {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
}
