import { useEffect, useRef, useState } from 'preact/hooks';
import type { StreamLine } from '../../../../src/doors/http/console/wire.js';
import type { Progress } from '../../../../src/skill/call.js';
import type { Json } from '../../../../src/skill/json.js';
import type { CallResult } from '../../../../src/skill/result.js';
import { stream } from '../../api.js';
import { useAction } from '../../requests.js';
import { t } from '../../words.js';

const LOGS_KEPT = 500;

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
      setHeard({ logs: [], dropped: 0 });
      try {
        const result = await stream(reference, input, signal, (lines) => setHeard((last) => hear(last, lines)));
        setHeard((last) => ({ ...last, result }));
      } catch (failure) {
        throw signal.aborted ? new Error(t('You stopped the call.')) : failure;
      }
    });
  return { ...heard, busy, error, start, stop };
}

function hear(last: Heard, lines: StreamLine[]): Heard {
  const logs = [...last.logs, ...lines.filter((line) => 'log' in line)];
  const unsent = lines.find((line) => 'dropped' in line)?.dropped ?? 0;
  return {
    logs: logs.slice(-LOGS_KEPT),
    dropped: last.dropped + unsent + Math.max(0, logs.length - LOGS_KEPT),
    progress: lines.findLast((line) => 'progress' in line)?.progress ?? last.progress,
  };
}
