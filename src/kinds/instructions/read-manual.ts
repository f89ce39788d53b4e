import { isDeepStrictEqual } from 'node:util';
import { LineCounter, stringify } from 'yaml';
import { parseDocument } from '../../config/yaml/parse-document.js';
import { readYaml, type YamlFile } from '../../config/yaml/read-yaml.js';
import { isObject, type Json, type JsonObject, textOf } from '../../core/json.js';
import { MANUAL } from '../../core/layout.js';
import { splitManual } from './split-manual.js';

/** The standard's limits, in characters. */
const MAX_DESCRIPTION = 1024;
const MAX_COMPATIBILITY = 500;
const ENTRY = /^([\w-]+):[ \t]+([^\s|>].*)$/;
const UNCLOSED_QUOTE = /^("([^"\\]|\\.)*|'([^']|'')*)$/;

/** Parses frontmatter as `splitManual` gives it. A value of one line that YAML refuses is taken as text. */
export function readFrontmatter(head: string): YamlFile {
  const strict = readYaml(MANUAL, Buffer.from(head));
  if (strict.value) return strict;
  const rows = head.split('\n').map((row, at, all) => {
    const [, key, value = ''] = ENTRY.exec(row) ?? [];
    const goesOn = /^[\s\]}]/.test(all[at + 1] ?? '');
    if (!key || goesOn || UNCLOSED_QUOTE.test(value) || isYaml(row)) return row;
    return `${key}: ${JSON.stringify(value.trim())}`;
  });
  return readYaml(MANUAL, Buffer.from(rows.join('\n')));
}

/** The file for clients that parse strictly and hold it to the standard's rules. A clean file stays as it is. */
export function publishManual(
  bytes: Uint8Array,
  { id, description }: { id: string; description: string },
): { frontmatter: JsonObject; bytes: Buffer } {
  const { head = '', body, text } = splitManual(bytes);
  const yaml = readFrontmatter(head);
  const { compatibility, metadata, ...others } = yaml.value ?? {};
  const needs = cut(asText(compatibility), MAX_COMPATIBILITY);
  const frontmatter = {
    ...others,
    // The standard allows no underscore, and no doubled or trailing hyphen.
    name: id.replace(/[_-]+/g, '-').replace(/-$/, ''),
    description: cut(isText(others.description) ? others.description : description, MAX_DESCRIPTION),
    ...(needs && { compatibility: needs }),
    ...(isObject(metadata) && { metadata: textMap(metadata, yaml) }),
  };
  const clean = isDeepStrictEqual(frontmatter, yaml.value) && text.startsWith('---\n') && isYaml(head);
  return { frontmatter, bytes: Buffer.from(clean ? text : `---\n${stringify(frontmatter)}---\n\n${body}\n`) };
}

export function isText(value: unknown): value is string {
  return typeof value === 'string' && value.trim() !== '';
}

/** The standard wants a map of texts. A number stays as it was typed, so that 1.10 is not 1.1. */
function textMap(metadata: Record<string, unknown>, yaml: YamlFile): JsonObject {
  const entries = Object.entries(metadata as JsonObject).map(([key, value]) => [
    key,
    (typeof value === 'number' && yaml.sourceOf(['metadata', key])) || asText(value),
  ]);
  return Object.fromEntries(entries) as JsonObject;
}

function asText(value: Json | undefined): string {
  if (value === undefined || value === null) return '';
  if (Array.isArray(value)) return value.map(asText).join(', ');
  return textOf(value);
}

function cut(text: string, limit: number): string {
  const characters = Array.from(text.slice(0, 2 * limit + 1));
  return characters.length > limit ? `${characters.slice(0, limit - 1).join('')}…` : text;
}

function isYaml(text: string): boolean {
  const document = parseDocument(text, new LineCounter());
  try {
    // An alias without its anchor, such as `*bold*`, shows only as the value is built.
    return document.errors.length === 0 && document.toJS() !== undefined;
  } catch {
    return false;
  }
}
