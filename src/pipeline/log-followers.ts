import type { Log, LogEntry } from '../core/log.js';
import type { LogTap } from '../telemetry/log-tap.js';

/** Hands each log entry to whoever follows its call. It goes by call id, since any caller can name any trace id. */
export class LogFollowers {
  readonly #followers = new Map<string, Log>();

  constructor(logs: LogTap) {
    logs.subscribe((entry) => this.#pass(entry));
  }

  add(callId: string, follower: Log): void {
    this.#followers.set(callId, follower);
  }

  remove(callId: string): void {
    this.#followers.delete(callId);
  }

  #pass(entry: LogEntry): void {
    try {
      if (entry.call_id !== undefined) this.#followers.get(entry.call_id)?.(entry);
    } catch {
      // A follower's fault must reach neither the call nor the process that it shares with others.
    }
  }
}
