import type { Settings } from '../../config/settings.js';
import { isObject } from '../../core/json.js';
import { FREE_BYTES } from '../../core/large-values/byte-budget.js';
import type { Steps } from '../../core/large-values/steps.js';
import { parseInSteps } from '../../schema/parse-in-steps.js';
import { parseJson, scanInSteps } from '../../schema/parse-json.js';
import { exposeRounding } from '../../schema/rounded-integers.js';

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
  const text = UTF8.decode(bytes);
  const exposed = exposeRounding(text);
  const message = parseJson(exposed);
  return mendMessage(exposed === text || holdsInput(message) ? message : parseJson(text), Infinity);
}

/** As `parseMessage`. `isShallow` spares a scan for depth. */
export function* parseMessageInSteps(bytes: Uint8Array, isShallow: boolean, maxValues: number): Steps<unknown> {
  const whole = UTF8.decode(bytes);
  yield;
  const text = isShallow ? whole : (yield* scanInSteps(whole, Infinity)).text;
  const exposed = exposeRounding(text);
  yield;
  const message = yield* parseInSteps(exposed);
  return mendMessage(exposed === text || holdsInput(message) ? message : yield* parseInSteps(text), maxValues);
}

/** Only an input is validated, so no other message may keep what `exposeRounding` put in it. */
function holdsInput(message: unknown): boolean {
  return [message].flat().some((part) => isObject(part) && (part.method === 'tools/call' || 'input' in part));
}

function mendMessage(message: unknown, maxValues: number): unknown {
  if (Array.isArray(message)) for (const part of message) mendArguments(part, maxValues / message.length);
  else mendArguments(message, maxValues);
  return message;
}

/** Long text is sent as bytes. A string waiting for a slow reader would be held twice: on the heap and as bytes. */
export function offHeap(text: string): string | Buffer {
  return text.length > FREE_BYTES ? Buffer.from(text) : text;
}

/** Some clients pass on a model's arguments as they came: as JSON text, or as null for none. */
function mendArguments(message: unknown, maxValues: number): void {
  if (!isObject(message) || message.method !== 'tools/call' || !isObject(message.params)) return;
  const { params } = message;
  if (params.arguments === undefined || isObject(params.arguments)) return;
  const given =
    (typeof params.arguments === 'string' ? parseText(params.arguments, maxValues) : params.arguments) ?? {};
  params.arguments = isObject(given) ? given : { [UNREADABLE_ARGUMENTS]: true };
}

function parseText(text: string, maxValues: number): unknown {
  try {
    return parseJson(exposeRounding(text.trim()) || '{}', Math.floor(maxValues));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return text;
  }
}
