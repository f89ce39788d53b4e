import { isObject } from '../../skill/json.js';
import { parseJson } from '../../skill/schema/parse-json.js';
import type { Settings } from '../../skill/settings.js';

/** Room for what surrounds the input in a request. */
const ENVELOPE_BYTES = 64 * 1024;

/** The only key of arguments that were no object. The SDK would refuse those in words that no model sees. */
export const UNREADABLE_ARGUMENTS = 'skillyard/unreadable';

const UTF8 = new TextDecoder('utf-8', { fatal: true });

export function maxMessageBytes(settings: Settings): number {
  return settings.limits.input_bytes + ENVELOPE_BYTES;
}

export function tooLargeMessage({ limits }: Settings): string {
  return `The request is too large: an input may take ${limits.input_bytes} bytes (limits.input_bytes). Send less, or ask the operator to raise that limit.`;
}

/** Throws on bytes that are not UTF-8, so that no skill acts on garbled text. */
export function parseMessage(bytes: Uint8Array): unknown {
  const message: unknown = parseJson(UTF8.decode(bytes));
  if (Array.isArray(message)) message.forEach(mendArguments);
  else mendArguments(message);
  return message;
}

/** Some clients pass on a model's arguments as they came: as JSON text, or as null for none. */
function mendArguments(message: unknown): void {
  if (!isObject(message) || message.method !== 'tools/call' || !isObject(message.params)) return;
  const { params } = message;
  if (params.arguments === undefined || isObject(params.arguments)) return;
  const given = (typeof params.arguments === 'string' ? parseText(params.arguments) : params.arguments) ?? {};
  params.arguments = isObject(given) ? given : { [UNREADABLE_ARGUMENTS]: true };
}

function parseText(text: string): unknown {
  try {
    return parseJson(text.trim() || '{}');
  } catch {
    return text;
  }
}
