import { outputToLog, type PluginLog } from './exec-log.ts';
import { PluginError, runPlugin, type Credential, type Plugin } from './exec-plugin.ts';
import { within } from './timeout.ts';

/** `log` is given by the service, where no person is there to answer the plugin. */
export type PluginCaller = { env: NodeJS.ProcessEnv; log?: PluginLog };

export type Credentials = {
  /** Runs the plugin only if there is no credential, or it has expired. */
  current(): Promise<Credential>;
  /** For after a 401. Resolves to whether there is now another credential to try. */
  renew(refused: Credential): Promise<boolean>;
};

type State = {
  credential?: Credential;
  run?: Promise<Credential>;
  failure?: { error: unknown; at: number };
  renewedAt?: number;
};

/** Every watch retries on its own, and together they would run a failing or refused plugin without pause. */
const PAUSE_MS = 10_000;
/** After this a watch says that it is blind, while the plugin runs on. */
const SERVICE_WAITS_MS = 20_000;

/** As in client-go, equal plugins share one credential, so a reload or a second context asks no one to sign in again. */
const states = new Map<string, State>();

function isRecent(at: number | undefined): boolean {
  return at !== undefined && performance.now() - at < PAUSE_MS;
}

export function credentialsFrom(plugin: Plugin, { env, log }: PluginCaller): Credentials {
  const id = JSON.stringify(plugin);
  const state = states.get(id) ?? {};
  states.set(id, state);

  async function run(): Promise<Credential> {
    try {
      return (state.credential = await runPlugin(
        plugin,
        env,
        log && outputToLog(plugin, state.credential?.token, log),
      ));
    } catch (error) {
      state.failure = { error, at: performance.now() };
      throw error;
    }
  }

  function joinRun(): Promise<Credential> {
    if (isRecent(state.failure?.at)) return Promise.reject(state.failure?.error);
    state.run ??= run().finally(() => delete state.run);
    if (!log) return state.run;
    const late = (): Error => new PluginError(plugin, 'has not finished. The log shows any sign-in that it waits for.');
    return within(SERVICE_WAITS_MS, state.run, late);
  }

  return {
    async current() {
      const { credential } = state;
      return credential && Date.now() < credential.expiresAt ? credential : joinRun();
    },
    async renew(refused) {
      // The old credential stays meanwhile, as another cluster may still take it.
      if (state.credential === refused && (state.run || !isRecent(state.renewedAt))) {
        await joinRun();
        state.renewedAt = performance.now();
      }
      return state.credential?.token !== refused.token || state.credential?.cert !== refused.cert;
    },
  };
}
