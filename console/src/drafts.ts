import { useMemo, useReducer } from 'preact/hooks';
import { useViewer } from './viewer.js';

const PREFIX = 'skillyard.draft.';

export type Draft<Value> = [value: Value, set: (next: Value | ((last: Value) => Value)) => void, discard: () => void];

/**
 * Like `useState`, but the value outlasts navigation, a reload and a new sign-in by the same user in this tab.
 * It is stored as JSON, in the clear: a value that may hold a secret needs `stored: false`, and then lasts only as
 * long as its component. `discard` goes back to `initial`.
 */
export function useDraft<Value>(name: string, initial: Value | (() => Value), { stored = true } = {}): Draft<Value> {
  const { id, tenant } = useViewer();
  const key = PREFIX + JSON.stringify([tenant, id, name]);
  const [, redraw] = useReducer<number, void>((round) => round + 1, 0);
  const fresh = (): Value => (initial instanceof Function ? initial() : initial);
  const held = useMemo(() => {
    const json = stored ? sessionStorage.getItem(key) : null;
    return { value: json === null ? fresh() : (JSON.parse(json) as Value) };
  }, [key]);

  return [
    held.value,
    (next) => {
      held.value = next instanceof Function ? next(held.value) : next;
      store(key, stored ? held.value : undefined);
      redraw();
    },
    () => {
      held.value = fresh();
      sessionStorage.removeItem(key);
      redraw();
    },
  ];
}

export function discardDrafts(): void {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}

function store(key: string, value: unknown): void {
  // Removed first, so that a value too large for the storage does not leave an older one to come back.
  sessionStorage.removeItem(key);
  try {
    if (value !== undefined) sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    // The page still holds the value.
  }
}
