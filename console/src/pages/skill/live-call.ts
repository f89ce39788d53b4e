import { useEffect, useRef, useState } from 'preact/hooks';
import type { Progress } from '../../../../src/core/call.js';
import type { Json } from '../../../../src/core/json.js';
import type { CallResult } from '../../../../src/core/result.js';
import type { StreamLine } from '../../../../src/transports/http/console/wire.js';
import { ApiError, LostReply, stream } from '../../api.js';
import { useDraft } from '../../drafts.js';
import { useAction } from '../../requests.js';
import { t } from '../../words.js';

/** These three keep a skill that floods its log from freezing the page. */
const LOGS_KEPT = 500;
const CHARACTERS_KEPT = 100_000;
const REDRAW_MS = 100;
/** The pause before each repeat of a keyed call whose reply was lost. */
const RESEND_PAUSES_MS = [200, 1000, 3000];

interface Heard {
  logs: Extract<StreamLine, { log: unknown }>[];
  /** How many lines the server or this page left out. */
  dropped: number;
  progress?: Progress;
  result?: CallResult;
  /** The request was a repeat, with the key of one whose outcome had not come. */
  resent?: boolean;
}

/** One press of Run. However often it is sent, its key lets it take effect only once. */
interface Run {
  input: Json;
  key?: string;
}

export interface LiveCall extends Heard {
  busy: boolean;
  error: Error | undefined;
  /** The last run, while it waits for approval or nobody here knows how it ended. */
  open: Run | undefined;
  /** With the input of the open run, it asks after that run and makes no second one. */
  start: (input: Json) => void;
  stop: () => void;
  forgetOpen: () => void;
}

/** Leaving the page closes the connection, which stops a call unless it has begun its side effects. */
export function useLiveCall(reference: string, { keyed, stored }: { keyed: boolean; stored: boolean }): LiveCall {
  const [heard, setHeard] = useState<Heard>({ logs: [], dropped: 0 });
  const [open, setOpen, forgetOpen] = useDraft<Run | undefined>(`run:${reference}`, undefined, { stored });
  const { busy, error, run } = useAction();
  const connection = useRef<AbortController | undefined>(undefined);
  const stop = (): void => connection.current?.abort();
  useEffect(() => stop, []);

  const start = (input: Json): void =>
    run(async () => {
      const { signal } = (connection.current = new AbortController());
      const resent = open !== undefined && JSON.stringify(open.input) === JSON.stringify(input);
      const request = resent ? open : { input, key: keyed ? newKey() : undefined };
      if (request.key) setOpen(request);
      let latest: Heard = { logs: [], dropped: 0, resent };
      setHeard(latest);
      const timer = setInterval(() => setHeard(latest), REDRAW_MS);
      const send = async (pauses: number[]): Promise<CallResult> => {
        try {
          return await stream(reference, request, signal, (lines) => (latest = hear(latest, lines)));
        } catch (failure) {
          if (!(failure instanceof LostReply) || signal.aborted || pauses.length === 0) throw failure;
          latest = { ...latest, resent: true };
          await new Promise((resolve) => setTimeout(resolve, pauses[0]));
          return send(pauses.slice(1));
        }
      };
      try {
        const result = await send(request.key ? RESEND_PAUSES_MS : []);
        latest = { ...latest, result };
        if (!staysOpen(result, latest.resent)) forgetOpen();
      } catch (failure) {
        if (signal.aborted) throw new Error(t('You stopped the call.'));
        // A refusal settles a first request, but says nothing of an earlier one.
        if (failure instanceof ApiError && failure.code && !latest.resent) forgetOpen();
        throw failure;
      } finally {
        clearInterval(timer);
        setHeard(latest);
      }
    });
  return { ...heard, busy, error, open, start, stop, forgetOpen };
}

function staysOpen(result: CallResult, resent = false): boolean {
  if (result.ok) return false;
  const { code, details, retryable } = result.error;
  // A repeat that was turned away, as by a rate limit, has not learned how the first request ended.
  return details.waiting === true || code === 'OUTCOME_UNKNOWN' || (resent && !result.replayed && retryable);
}

/** A page on plain HTTP has no `crypto.randomUUID`. */
function newKey(): string {
  return `console-${crypto.getRandomValues(new BigUint64Array(2)).join('-')}`;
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
    ...last,
    logs: logs.slice(lastLeftOut + 1),
    dropped: last.dropped + unsent + lastLeftOut + 1,
    progress: lines.findLast((line) => 'progress' in line)?.progress ?? last.progress,
  };
}
