import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Json } from '../../../src/core/json.js';
import { exactJson } from '../exact-text.js';
import { count } from '../format.js';
import { t } from '../words.js';
import { JsonBlock } from './code.js';

const CHARACTERS_AT_FIRST = 160;
const MAX_FIELDS = 100;
const MAX_DEPTH = 4;

type Entry = [name: string, value: Json];

/** An input as one row for each field, with long values folded, so that none can push another out of view. */
export function InputFields({ value }: { value: Json }): VNode {
  const entries = entriesOf('', value, 0);
  if (entries.length > MAX_FIELDS || entries[0]?.[0] === '') return <JsonBlock value={value} label={t('Input')} />;
  return (
    <dl class="input-fields" aria-label={t('Input')}>
      {entries.map(([name, part]) => (
        <div key={name}>
          <dt>
            <Folded text={name} />
          </dt>
          <dd>
            <Folded text={exactJson(part)} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Opens up a nested value that is too long for one row, as long as its fields stay few. */
function entriesOf(name: string, value: Json, depth: number): Entry[] {
  const parts = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  const opens = depth === 0 || (depth < MAX_DEPTH && JSON.stringify(value).length > CHARACTERS_AT_FIRST);
  if (!opens || parts.length === 0) return [[name, value]];
  if (parts.length > MAX_FIELDS) return [[name, value]];
  const step = (key: string): string => {
    if (Array.isArray(value)) return `${name}[${key}]`;
    return `${name && `${name}.`}${/^[\p{L}\p{N}_-]+$/u.test(key) && exactJson(key) === `"${key}"` ? key : exactJson(key)}`;
  };
  const opened = parts.flatMap(([key, part]) => entriesOf(step(key), part, depth + 1));
  if (opened.length <= MAX_FIELDS) return opened;
  return depth === 0 ? parts.map(([key, part]) => [step(key), part]) : [[name, value]];
}

function Folded({ text }: { text: string }): VNode {
  const [whole, setWhole] = useState(false);
  const hidden = text.length - CHARACTERS_AT_FIRST;
  if (hidden <= 0) return <code>{text}</code>;
  return whole ? (
    <pre tabIndex={0}>{text}</pre>
  ) : (
    <>
      <code>{text.slice(0, CHARACTERS_AT_FIRST)}…</code>{' '}
      <button type="button" class="small" onClick={() => setWhole(true)}>
        {t('Show the other {n} characters', { n: count(hidden) })}
      </button>
    </>
  );
}
