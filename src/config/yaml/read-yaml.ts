import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter } from 'yaml';
import { messageOf } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { Problem } from '../../core/problem.js';
import { typedChild } from '../../core/typed-text.js';
import { hintFor, mendTyping, plainSpaces } from './as-typed.js';
import { type KeyPath, problemIn } from './finding.js';
import { MAX_DEPTH, parseDocument, TOO_DEEP } from './parse-document.js';
import { findSlips } from './slips.js';
import { typedIn } from './typed.js';

export interface YamlFile {
  /** Plain JSON that shares no parts. Absent when the file could not be read. */
  value: JsonObject | undefined;
  problems: Problem[];
  /** The line of the key, or of the nearest enclosing one that was written. */
  lineOf(path: KeyPath): number;
  /** A scalar as it was typed: `1.10`, which YAML reads as 1.1. */
  sourceOf(path: KeyPath): string | undefined;
  /** The value's outline, with the text of each scalar that JSON would spell otherwise. Null where there is none. */
  typedAt(path: KeyPath): Json;
}

const MAX_MENDS = 4;
/** How far aliases may swell a file, in characters. */
const ALIAS_ALLOWANCE = 1024 * 1024;

const QUOTE_IT =
  "If the value is text that holds ': ' or starts with a sign, put it in quotes; else check the indentation.";
const FIXES: Record<string, string> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  BAD_INDENT: 'Line up the keys of one level, and close every bracket.',
  MULTIPLE_DOCS: 'Remove the "---" line.',
  RESOURCE_EXHAUSTION: `Nest at most ${MAX_DEPTH} levels deep.`,
};

export function readYaml(file: string, bytes: Uint8Array): YamlFile {
  const refuse = (message: string, fix: string, line = 1): YamlFile => ({
    value: undefined,
    problems: [problemIn(file, { message, fix }, line)],
    lineOf: () => line,
    sourceOf: () => undefined,
    typedAt: () => null,
  });
  const text = plainSpaces(new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n'));
  const garbled = text.includes('\0') ? text.indexOf('\0') : text.indexOf('\uFFFD');
  if (garbled !== -1) {
    return refuse('The file is not UTF-8 text.', 'Save it as UTF-8.', text.slice(0, garbled).split('\n').length);
  }
  try {
    const { document, lines, mended } = parse(text);
    const lineAt = (offset = 0): number => lines.linePos(offset).line || 1;
    const [error] = [...document.errors, ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')];
    if (error) {
      const line = lineAt(error.pos[0]);
      const fix = hintFor(text.split('\n')[line - 1] ?? '') ?? FIXES[error.code] ?? QUOTE_IT;
      return refuse(`This is not valid YAML: ${error.message}.`, fix, line);
    }
    const problems = findSlips(document, mended).map(({ offset, ...slip }) => problemIn(file, slip, lineAt(offset)));
    const value = toJson(document.toJS({ maxAliasCount: 1000 }) ?? {}, { left: 2 * text.length + ALIAS_ALLOWANCE }, 0);
    if (!isObject(value)) return refuse('The file must be a map of keys.', 'Write one "key: value" on each line.');
    const typed = typedIn(document);
    const typedAt = (path: KeyPath): Json => path.reduce(typedChild, typed);
    return {
      value,
      typedAt,
      problems,
      lineOf: (path) => lineAt(offsetOf(document, path)),
      sourceOf(path) {
        const node = document.getIn(path, true);
        if (isScalar(node)) return node.source;
        // An alias or a merge key may have brought it here.
        const source = typedAt(path);
        return typeof source === 'string' ? source : undefined;
      },
    };
  } catch (error) {
    const alias = text.split('\n').findIndex((line) => /(^|[\s[,])\*\S/.test(line));
    return refuse(
      `The file cannot be read: ${messageOf(error)}.`,
      'Nest less and use fewer aliases; put text that starts with "*" in quotes.',
      alias + 1 || 1,
    );
  }
}

function parse(text: string, mends = 0): { document: Document; lines: LineCounter; mended: string } {
  const lines = new LineCounter();
  const document = parseDocument(text, lines);
  if (document.errors.length === 0 || mends === MAX_MENDS) return { document, lines, mended: text };
  const mended = mendTyping(text, document.errors, lines);
  return mended === text ? { document, lines, mended } : parse(mended, mends + 1);
}

function toJson(value: unknown, budget: { left: number }, depth: number): Json {
  budget.left -= typeof value === 'string' ? value.length + 1 : 1;
  if (budget.left < 0) throw new Error('its aliases expand too far');
  if (depth > MAX_DEPTH) throw new Error(TOO_DEEP);
  if (Array.isArray(value)) return value.map((item) => toJson(item, budget, depth + 1));
  if (!isObject(value)) return value as Json;
  const entries = Object.entries(value);
  for (const [key] of entries) budget.left -= key.length;
  return Object.fromEntries(entries.map(([key, item]) => [key, toJson(item, budget, depth + 1)]));
}

function offsetOf(document: Document, path: KeyPath): number | undefined {
  let node: unknown = document.contents;
  let offset: number | undefined;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === String(step)) : undefined;
    const marker = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(marker)) break;
    offset = marker.range?.[0];
    node = pair ? pair.value : marker;
  }
  return offset;
}
