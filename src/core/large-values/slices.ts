import { isObject } from '../json.js';
import { inTurns, type Steps } from './steps.js';
import { LARGE_BYTES, nextTurn, roomAfter } from './turns.js';

/** Anything deeper is written as one slice, so a circular value fails in `write` and does not recurse for ever. */
const MAX_DEPTH = 16;

export interface Slicing {
  /** Gives the JSON of a key, of a value, or of a list of neighbouring items. */
  write: (slice: unknown) => string | undefined;
  /** Takes the whole JSON, piece by piece. */
  take: (text: string) => void;
  keysOf?: (object: object) => string[];
}

/** Writes a large value as JSON over many short turns. */
export async function writeInSlices(value: unknown, slicing: Slicing): Promise<void> {
  await nextTurn();
  await inTurns(takePieces(value, slicing));
}

/** The text of `JSON.stringify`, in pieces, for a value that nothing changes meanwhile. */
export async function stringifyInSlices(value: unknown): Promise<string[]> {
  const pieces: string[] = [];
  await writeInSlices(value, { write: (slice) => JSON.stringify(slice), take: (text) => pieces.push(text) });
  return pieces;
}

function* takePieces(value: unknown, slicing: Slicing): Steps<void> {
  for (const text of piecesOf(value, slicing, 0)) yield slicing.take(text);
}

function* piecesOf(value: unknown, slicing: Slicing, depth: number): Generator<string> {
  if (!isDivided(value, depth)) yield slicing.write(value) ?? 'null';
  else if (Array.isArray(value)) yield* piecesOfList(value, slicing, depth + 1);
  else yield* piecesOfObject(value as Record<string, unknown>, slicing, depth + 1);
}

function* piecesOfList(items: unknown[], slicing: Slicing, depth: number): Generator<string> {
  yield '[';
  for (let from = 0, to = 0; from < items.length; from = to) {
    if (from > 0) yield ',';
    for (let room = LARGE_BYTES; to < items.length && (room = roomAfter(items[to], room)) >= 0; ) to++;
    if (to === from) yield* piecesOf(items[to++], slicing, depth);
    else yield slicing.write(items.slice(from, to))?.slice(1, -1) ?? '';
  }
  yield ']';
}

function* piecesOfObject(object: Record<string, unknown>, slicing: Slicing, depth: number): Generator<string> {
  const { write, keysOf = Object.keys } = slicing;
  let separator = '';
  yield '{';
  for (const key of keysOf(object)) {
    const value = object[key];
    const divided = isDivided(value, depth);
    const text = divided ? '' : write(value);
    if (text === undefined) continue;
    yield `${separator}${write(key)}:${text}`;
    if (divided) yield* piecesOf(value, slicing, depth);
    separator = ',';
  }
  yield '}';
}

/** Whether it is a large list or object, whose members are handled one by one. */
export function isDivided(value: unknown, depth: number): boolean {
  const isPlain = Array.isArray(value) || (isObject(value) && typeof value.toJSON !== 'function');
  return isPlain && depth < MAX_DEPTH && roomAfter(value, LARGE_BYTES) < 0;
}
