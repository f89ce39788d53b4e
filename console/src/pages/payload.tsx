import type { VNode } from 'preact';
import { JsonBlock } from '../ui/code.js';

/** A call's input, result or schema, under a title, since its JSON does not say which it is. */
export function Payload({ title, value }: { title: string; value: unknown }): VNode {
  return (
    <div>
      <small aria-hidden="true">{title}</small>
      <JsonBlock value={value} label={title} />
    </div>
  );
}
