import type { VNode } from 'preact';

/** Sentences from the server, which speaks English. */
export function Notes({ tone, title, notes = [] }: { tone: string; title: string; notes?: string[] }): VNode | null {
  if (notes.length === 0) return null;
  return (
    <div class={`notice ${tone}`}>
      <strong>{title}</strong>
      <ul lang="en">
        {notes.map((note) => (
          <li key={note}>{note}</li>
        ))}
      </ul>
    </div>
  );
}
