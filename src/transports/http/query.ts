import { checkFields } from '../check-fields.js';
import type { Route } from './route.js';

/** An empty value counts as absent, and a repeated key as a list with commas. */
export function readQuery(search: string, { query: fields = {}, ignoresUnknownQuery }: Route): Record<string, unknown> {
  if (search === '') return {};
  const params = new URLSearchParams(search);
  const keys = [...new Set(params.keys())].filter((key) => !ignoresUnknownQuery || Object.hasOwn(fields, key));
  const entries = keys.map((key) => {
    const text = params.getAll(key).join(',').trim();
    if (text === '') return [key, null];
    if (fields[key]?.type === 'list') return [key, namesIn(text)];
    if (fields[key]?.type === 'boolean' && /^(true|false)$/.test(text)) return [key, text === 'true'];
    return [key, fields[key]?.type === 'integer' && /^-?\d+$/.test(text) ? Number(text) : text];
  });
  return checkFields(Object.fromEntries(entries), fields, 'query');
}

function namesIn(text: string): string[] | null {
  const names = text.split(',').flatMap((name) => name.trim() || []);
  return names.length > 0 ? names : null;
}
