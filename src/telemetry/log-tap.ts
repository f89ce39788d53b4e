import type { Log, LogEntry } from '../core/log.js';

/** Passes every log entry on to the log that the runtime was given, and to whoever listens. */
export class LogTap {
  readonly #sink: Log;
  readonly #listeners = new Set<Log>();

  constructor(sink: Log) {
    this.#sink = sink;
  }

  readonly log = (entry: LogEntry): void => {
    this.#sink(entry);
    for (const listener of this.#listeners) listener(entry);
  };

  /** Returns the function that unsubscribes. */
  subscribe(listener: Log): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
