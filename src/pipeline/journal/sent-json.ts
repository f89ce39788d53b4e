import { writeInSlices } from '../../core/large-values/slices.js';
import { isLarge } from '../../core/large-values/turns.js';

/** An input as its caller gave it, once it has passed validation. A small one is written at once. */
export async function sentJson(sent: unknown): Promise<string> {
  if (!isLarge(sent)) return write(sent);
  let json = '';
  await writeInSlices(sent, { write, take: (text) => (json += text) });
  return json;
}

function write(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) => (typeof inner === 'bigint' ? Number(inner) : inner));
}
