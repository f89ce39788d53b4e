import { EXIT } from './invocation.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** Resolves at the first Ctrl-C or SIGTERM, for the command to wind down. A second one ends the process at once. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    let requested = false;
    const onSignal = (): void => {
      if (requested) process.exit(EXIT.failed);
      requested = true;
      resolve();
    };
    for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  });
}
