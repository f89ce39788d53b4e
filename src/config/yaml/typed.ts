import { type Document, visit } from 'yaml';
import type { Json } from '../../core/json.js';

class Spelling {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** The outline that `typedChild` reads. It overwrites the values of the scalars, so read the document's value first. */
export function typedIn(document: Document): Json {
  let found = false;
  visit(document, {
    Scalar(_, node) {
      const { value, source } = node;
      if ((typeof value !== 'number' && typeof value !== 'boolean') || source === undefined) return;
      const inexact = /^-?\d+$/.test(source) && !Number.isSafeInteger(value);
      if (source === String(value) && !inexact) return;
      node.value = new Spelling(source);
      found = true;
    },
  });
  // The library follows aliases and merge keys, so the outline has the shape of the value.
  return found ? outline(document.toJS({ maxAliasCount: -1 })) : null;
}

function outline(value: unknown): Json {
  if (value instanceof Spelling) return value.text;
  if (typeof value !== 'object' || value === null) return null;
  const entries = Object.entries(value).map(([key, inner]) => [key, outline(inner)] as const);
  const kept = entries.filter(([, inner]) => inner !== null);
  if (kept.length === 0) return null;
  return Array.isArray(value) ? entries.map(([, inner]) => inner) : Object.fromEntries(kept);
}
