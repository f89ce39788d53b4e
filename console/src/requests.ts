import { useEffect, useRef, useState } from 'preact/hooks';
import type { Page } from '../../src/core/call-record.js';
import { get, LostReply } from './api.js';
import { DOUBLE_CLICK_MS } from './double-clicks.js';
import { t } from './words.js';

/** Fired on the window, so that whatever is on the page loads again and shows what is now true. */
const REPLY_LOST = 'skillyard:reply-lost';

export interface Loaded<Data> {
  data: Data | undefined;
  error: Error | undefined;
  reload: () => void;
}

export interface Action {
  busy: boolean;
  error: Error | undefined;
  /** Does nothing while an earlier run is under way, or on the second half of a double click. */
  run: (work: () => Promise<unknown>, happened?: Happened) => void;
}

/** Asks the server whether an action whose reply was lost took effect. */
export type Happened = () => Promise<boolean>;

/** Gets `target`, again every `everyMs` while the tab shows. A reload keeps the last answer until the next is there. */
export function useGet<Data>(target: string | undefined, everyMs?: number): Loaded<Data> {
  return useLoad(target, (signal) => get<Data>(target as string, signal), everyMs);
}

/** Every page of a list. */
export function useAllPages<Item>(target: string): Loaded<Item[]> {
  return useLoad(target, async (signal) => {
    const items: Item[] = [];
    const url = new URL(target, document.baseURI);
    for (;;) {
      const page = await get<Page<Item>>(url.href, signal);
      items.push(...page.items);
      if (!page.next_cursor) return items;
      url.searchParams.set('cursor', page.next_cursor);
    }
  });
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const guard = useRef({ running: false, quietUntil: 0 }).current;
  useEffect(() => {
    // Someone who has changed a field means the next press.
    const allow = (): void => void (guard.quietUntil = 0);
    addEventListener('input', allow, true);
    return () => removeEventListener('input', allow, true);
  }, []);

  const finish = (error?: Error): void => {
    guard.running = false;
    // A refusal changed nothing, so trying again at once is harmless.
    if (error && !(error instanceof LostReply)) guard.quietUntil = 0;
    setState({ busy: false, error });
  };
  const run: Action['run'] = (work, happened) => {
    if (guard.running || performance.now() < guard.quietUntil) return;
    guard.running = true;
    guard.quietUntil = performance.now() + DOUBLE_CLICK_MS;
    setState({ busy: true });
    Promise.resolve()
      .then(work)
      .catch((error: Error) => findOut(error, happened))
      .then(() => finish(), finish);
  };
  return { busy: state.busy, error: state.error, run };
}

/** Resolves if only the reply was lost, and the action is known to have happened. */
async function findOut(error: Error, happened: Happened | undefined): Promise<void> {
  if (!(error instanceof LostReply)) throw error;
  const answer = await happened?.().catch(() => undefined);
  dispatchEvent(new Event(REPLY_LOST));
  if (answer === undefined) throw error;
  if (!answer) throw new LostReply(t('No reply came, and the server shows no such change so far. You can try again.'));
}

function useLoad<Data>(
  key: string | undefined,
  load: (signal: AbortSignal) => Promise<Data>,
  everyMs?: number,
): Loaded<Data> {
  const [state, setState] = useState<{ key?: string; data?: Data; error?: Error }>({});
  const [round, setRound] = useState(0);
  const reload = (): void => setRound((last) => last + 1);

  useEffect(() => {
    if (key === undefined) return undefined;
    const controller = new AbortController();
    let pending = true;
    const settle = (outcome: { data?: Data; error?: Error }): void => {
      pending = false;
      if (controller.signal.aborted) return;
      setState((last) => ({ key, data: last.key === key ? last.data : undefined, ...outcome }));
    };
    load(controller.signal).then(
      (data) => settle({ data }),
      (error: Error) => settle({ error }),
    );
    const timer = everyMs && setInterval(() => pending || document.hidden || reload(), everyMs);
    addEventListener(REPLY_LOST, reload);
    return () => {
      removeEventListener(REPLY_LOST, reload);
      controller.abort();
      clearInterval(timer);
    };
  }, [key, round, everyMs]);

  const { data, error } = state.key === key ? state : {};
  return { data, error, reload };
}
