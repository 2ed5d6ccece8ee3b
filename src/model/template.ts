/** A parsed template. It throws if it fails or passes a limit. */
export type Render = (variables: object) => string;

export type LinkTemplate = { text: Render; url: Render };

export type MessageTemplate = { title?: Render; body?: Render };

/** `url` is http or https, and holds no space or control character. */
export type Link = { text: string; url: string };

/**
 * What the configured links and a receiver's template give for one issue. All of it is plain text of limited length,
 * which each channel escapes. Only `body` has several lines. `problem` says what failed and was left out.
 */
export type Custom = { title?: string; body?: string; links: Link[]; problem?: string };
