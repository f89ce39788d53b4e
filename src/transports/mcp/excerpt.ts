import { isObject, type Json } from '../../core/json.js';

/** Both ends of a long text, with `note` where the middle was. */
export function excerpt(text: string, maxChars: number, note: string): string {
  if (text.length <= maxChars) return text;
  const half = Math.floor(maxChars / 2);
  const start = text.slice(0, half).replace(/\p{Cs}$/u, '');
  const end = text.slice(-half).replace(/^\p{Cs}/u, '');
  return `${start}\n[… ${text.length - start.length - end.length} characters left out. ${note} …]\n${end}`;
}

/** The same shape, with long strings cut and lists ended early. */
export function shorten(value: Json, limits: { chars: number; items: number }, note: string): Json {
  if (typeof value === 'string') return excerpt(value, limits.chars, note);
  if (Array.isArray(value)) return value.slice(0, limits.items).map((item) => shorten(item, limits, note));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, shorten(item, limits, note)]));
}
