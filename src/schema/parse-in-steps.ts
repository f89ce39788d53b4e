import type { Json, JsonObject } from '../core/json.js';
import type { Steps } from '../core/large-values/steps.js';
import { LARGE_BYTES } from '../core/large-values/turns.js';
import { AS_BRACKET, CLOSE, COMMA, endOfString, OPEN, QUOTE } from './parse-json.js';
import { put } from './values.js';

/** A list or object that the scan is inside of. */
interface Container {
  start: number;
  /** Where the members begin that are not parsed yet. */
  from: number;
  lastComma: number;
  /** Its members so far. A short container has none, and is parsed with its neighbours. */
  value: Json[] | JsonObject | undefined;
  /** A long container that is complete, in the member that begins at `from`. */
  inner: { start: number; end: number; value: Json } | undefined;
}

/**
 * As `JSON.parse`, with the same value or the same error. It only finds where to cut: every character but the brackets
 * and commas at the cuts still goes through `JSON.parse`, some `sliceLength` at a time.
 */
export function* parseInSteps(text: string, sliceLength: number = LARGE_BYTES): Steps<unknown> {
  try {
    return yield* parseSlices(text, sliceLength);
  } catch {
    // Its error names a position in the whole text.
    return JSON.parse(text);
  }
}

function* parseSlices(text: string, sliceLength: number): Steps<unknown> {
  const root = openAt(-1);
  const parents: Container[] = [];
  let open = root;
  let stepEnds = sliceLength;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === COMMA) {
      if (open === root) throw new SyntaxError('A comma is outside all brackets.');
      if (open.inner || at - open.from > sliceLength) yield parseMembers(text, open, at);
      open.lastComma = at;
    } else if ((code & AS_BRACKET) === OPEN) {
      parents.push(open);
      open = openAt(at);
    } else if ((code & AS_BRACKET) === CLOSE) {
      const closed = open;
      const parent = parents.pop();
      if (!parent || code - text.charCodeAt(closed.start) !== CLOSE - OPEN)
        throw new SyntaxError('A bracket has no match.');
      open = parent;
      if (at - closed.start <= sliceLength || (!closed.value && text.slice(closed.from, at).trim() === '')) continue;
      yield parseMembers(text, closed, at);
      if (open.lastComma >= open.from) yield parseMembers(text, open, open.lastComma);
      open.inner = { start: closed.start, end: at + 1, value: closed.value as Json };
    }
    if (at < stepEnds) continue;
    stepEnds = at + sliceLength;
    yield;
  }
  if (open !== root) throw new SyntaxError('A bracket has no match.');
  const whole: unknown = JSON.parse(unparsed(text, root, text.length));
  return root.inner ? root.inner.value : whole;
}

function openAt(start: number): Container {
  return { start, from: start + 1, lastComma: -1, value: undefined, inner: undefined };
}

/** Adds the members that end at `to`. With `inner`, there is just one. */
function parseMembers(text: string, container: Container, to: number): void {
  const { start, inner } = container;
  const members = unparsed(text, container, to);
  if (members.trim() === '') throw new SyntaxError('A member is missing.');
  if (text.charCodeAt(start) === OPEN) {
    const list = (container.value ??= []) as Json[];
    for (const item of JSON.parse(`[${members}]`) as Json[]) list.push(inner ? inner.value : item);
  } else {
    const object = (container.value ??= {}) as JsonObject;
    const fields = JSON.parse(`{${members}}`) as JsonObject;
    for (const key of Object.keys(fields)) put(object, key, inner ? inner.value : (fields[key] as Json));
  }
  container.from = to + 1;
  container.inner = undefined;
}

/** With null in place of the container that is parsed already. */
function unparsed(text: string, { from, inner }: Container, to: number): string {
  return inner ? `${text.slice(from, inner.start)}null${text.slice(inner.end, to)}` : text.slice(from, to);
}
