import { useEffect, useRef, useState } from 'preact/hooks';
import type { Progress } from '../../../../src/core/call.js';
import type { Json } from '../../../../src/core/json.js';
import type { CallResult } from '../../../../src/core/result.js';
import type { StreamLine } from '../../../../src/transports/http/console/wire.js';
import { stream } from '../../api.js';
import { useAction } from '../../requests.js';
import { t } from '../../words.js';

/** These three keep a skill that floods its log from freezing the page. */
const LOGS_KEPT = 500;
const CHARACTERS_KEPT = 100_000;
const REDRAW_MS = 100;

interface Heard {
  logs: Extract<StreamLine, { log: unknown }>[];
  /** How many lines the server or this page left out. */
  dropped: number;
  progress?: Progress;
  result?: CallResult;
}

export interface LiveCall extends Heard {
  busy: boolean;
  error: Error | undefined;
  start: (input: Json) => void;
  stop: () => void;
}

/** Leaving the page closes the connection, which stops a call unless it has begun its side effects. */
export function useLiveCall(reference: string): LiveCall {
  const [heard, setHeard] = useState<Heard>({ logs: [], dropped: 0 });
  const { busy, error, run } = useAction();
  const connection = useRef<AbortController | undefined>(undefined);
  const stop = (): void => connection.current?.abort();
  useEffect(() => stop, []);

  const start = (input: Json): void =>
    run(async () => {
      const { signal } = (connection.current = new AbortController());
      let latest: Heard = { logs: [], dropped: 0 };
      setHeard(latest);
      const timer = setInterval(() => setHeard(latest), REDRAW_MS);
      try {
        const result = await stream(reference, input, signal, (lines) => (latest = hear(latest, lines)));
        latest = { ...latest, result };
      } catch (failure) {
        throw signal.aborted ? new Error(t('You stopped the call.')) : failure;
      } finally {
        clearInterval(timer);
        setHeard(latest);
      }
    });
  return { ...heard, busy, error, start, stop };
}

function hear(last: Heard, lines: StreamLine[]): Heard {
  const logs = [...last.logs, ...lines.filter((line) => 'log' in line)];
  const unsent = lines.find((line) => 'dropped' in line)?.dropped ?? 0;
  let characters = 0;
  const lastLeftOut = logs.findLastIndex(
    ({ log }, at) =>
      logs.length - at > LOGS_KEPT || (characters += log.message.length) - log.message.length > CHARACTERS_KEPT,
  );
  return {
    logs: logs.slice(lastLeftOut + 1),
    dropped: last.dropped + unsent + lastLeftOut + 1,
    progress: lines.findLast((line) => 'progress' in line)?.progress ?? last.progress,
  };
}
