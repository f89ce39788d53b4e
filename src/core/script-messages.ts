// What host and guest say while a script runs. All are notifications, and values travel as JSON text.
// A script numbers its calls and timers from 1, in the order in which it makes them.

export interface HostScriptMessages {
  /** `code` is JavaScript whose value is the async function to run. `seed` is 32 hex digits. */
  'script.run': { code: string; seed: string; at: number; outputBytes: number };
  /** Ends a call, with `{ output }` or `{ error, callId }`, or a timer, with `{}`. `at` becomes the script's time. */
  'script.answer': { id: number; at: number; text: string };
  /** Asks for `script.idle`, once the script has acted on every answer before this. */
  'script.ping': Record<string, never>;
}

export interface GuestScriptMessages {
  'script.call': { id: number; skill: string; input: string };
  'script.sleep': { id: number; ms: number };
  'script.idle': Record<string, never>;
  'script.returned': { result: string };
  'script.threw': ScriptThrown;
}

export interface ScriptThrown {
  kind: 'error' | 'invalid-output' | 'too-large';
  message: string;
  /** Its frames name the script as `script.js`. */
  stack?: string | undefined;
  /** It is the very error that the call with this number threw. */
  call?: number | undefined;
}
