/**
 * Messages as they cross between threads. JSON is faster for many small values. A structured clone is faster for long
 * texts, which it need not escape, and it has no limit on its length.
 */
export type Batch<Message> = string | Message[];

const MAX_JSON_CHARS = 256 * 1024;
/** Escaping one such text costs more than cloning the rest of its batch. */
const LONG_TEXT_CHARS = 16 * 1024;

/** JSON's spelling of the two characters that are stored as others. */
const STAND_INS = /\\u000[01]/;

export function toBatch<Message>(messages: Message[]): Batch<Message> {
  return charsIn(messages, LONG_TEXT_CHARS) > MAX_JSON_CHARS ? messages : JSON.stringify(messages);
}

/** Gives the messages with their text as `convert` gives it. Few batches hold any that would change. */
export function fromBatch<Message>(batch: Batch<Message>, convert: (text: string) => string): Message[] {
  if (typeof batch !== 'string') return convertAll(batch, convert) as Message[];
  const messages: unknown = JSON.parse(batch);
  return (STAND_INS.test(batch) ? convertAll(messages, convert) : messages) as Message[];
}

/** The length of all the texts in a value, or infinity if one is longer than `longest`. */
export function charsIn(value: unknown, longest = Infinity): number {
  if (typeof value === 'string') return value.length > longest ? Infinity : value.length;
  if (typeof value !== 'object' || value === null) return 0;
  let chars = 0;
  if (Array.isArray(value)) for (const item of value) chars += charsIn(item, longest);
  else for (const key in value) chars += charsIn((value as Record<string, unknown>)[key], longest);
  return chars;
}

function convertAll(value: unknown, convert: (text: string) => string): unknown {
  if (typeof value === 'string') return convert(value);
  // As in JSON, so that a value is stored alike in a batch of any size.
  if (typeof value === 'number' && !Number.isFinite(value)) return null;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => convertAll(item ?? null, convert));
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, convertAll(inner, convert)]));
}
