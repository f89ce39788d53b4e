import { useEffect, useRef, useState } from 'preact/hooks';
import type { Page } from '../../src/core/call-record.js';
import { get } from './api.js';

export interface Loaded<Data> {
  data: Data | undefined;
  error: Error | undefined;
  reload: () => void;
}

export interface Action {
  busy: boolean;
  error: Error | undefined;
  /** Does nothing while an earlier run is under way. */
  run: (work: () => Promise<unknown>) => void;
}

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
  const running = useRef(false);
  const finish = (error?: Error): void => {
    running.current = false;
    setState({ busy: false, error });
  };
  const run = (work: () => Promise<unknown>): void => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    Promise.resolve()
      .then(work)
      .then(() => finish(), finish);
  };
  return { busy: state.busy, error: state.error, run };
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
    return () => {
      controller.abort();
      clearInterval(timer);
    };
  }, [key, round, everyMs]);

  const { data, error } = state.key === key ? state : {};
  return { data, error, reload };
}
