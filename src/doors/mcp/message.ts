import type { Settings } from '../../skill/settings.js';

/** Room for what surrounds the input in a request. */
const ENVELOPE_BYTES = 64 * 1024;

const UTF8 = new TextDecoder('utf-8', { fatal: true });

export function maxMessageBytes(settings: Settings): number {
  return settings.limits.input_bytes + ENVELOPE_BYTES;
}

export function tooLargeMessage({ limits }: Settings): string {
  return `The request is too large: an input may take ${limits.input_bytes} bytes (limits.input_bytes). Send less, or ask the operator to raise that limit.`;
}

/** Throws on bytes that are not UTF-8, so that no skill acts on garbled text. */
export function parseMessage(bytes: Uint8Array): unknown {
  return JSON.parse(UTF8.decode(bytes));
}
