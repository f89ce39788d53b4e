import type { VNode } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { exactJson } from '../exact-text.js';
import { count } from '../format.js';
import { t } from '../words.js';

/** Laying out megabytes of text would freeze the page. */
const CHARACTERS_AT_FIRST = 100_000;

export function Code({ text, label }: { text: string; label?: string }): VNode {
  const [whole, setWhole] = useState(false);
  const [note, setNote] = useState<string>();
  const block = useRef<HTMLPreElement>(null);
  const hidden = whole ? 0 : text.length - CHARACTERS_AT_FIRST;

  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setNote(t('Copied'));
    } catch {
      // A page on plain HTTP has no clipboard, but for localhost.
      setWhole(true);
      getSelection()?.selectAllChildren(block.current as Node);
      setNote(t('Selected'));
    }
    setTimeout(() => setNote(undefined), 1500);
  };

  return (
    <figure class="code" aria-label={label}>
      <pre ref={block} tabIndex={0}>
        {hidden > 0 ? text.slice(0, CHARACTERS_AT_FIRST) : text}
      </pre>
      <button type="button" class="copy" aria-live="polite" onClick={() => void copy()}>
        {note ?? t('Copy')}
      </button>
      {hidden > 0 && (
        <button type="button" class="more danger" onClick={() => setWhole(true)}>
          {t('Show the other {n} characters', { n: count(hidden) })}
        </button>
      )}
    </figure>
  );
}

export function JsonBlock({ value, label }: { value: unknown; label?: string }): VNode {
  return <Code text={useMemo(() => exactJson(value ?? null, 2), [value])} label={label} />;
}
