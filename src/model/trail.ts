/** `busy` is a fault in the making, such as a rollout: it starts the clock, but has a timer of its own. */
export type Signal = 'bad' | 'busy' | 'clear' | 'unknown';

/** How a time is known: we saw it happen, the object dates it, or it was already so when we looked. */
export type Dating = 'watched' | 'dated' | 'seen';

type Mark = [at: number, signal: Signal, dating: Dating];

/** The latest transitions of one signal, oldest first. It lets a worker that runs late reach the same result. */
export type Trail = Mark[];

export type Onset = { at: number; exact: boolean };
