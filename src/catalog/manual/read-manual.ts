import { parse, stringify } from 'yaml';
import type { JsonObject } from '../../skill/json.js';
import { MANUAL } from '../layout.js';
import { readYaml, type YamlFile } from '../yaml/read-yaml.js';
import { splitManual } from './split-manual.js';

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

/** The file for clients that parse strictly and expect its name to be the skill's id. A clean file stays as it is. */
export function publishManual(
  bytes: Uint8Array,
  { id, description }: { id: string; description: string },
): { frontmatter: JsonObject; bytes: Buffer } {
  const { head = '', body, text } = splitManual(bytes);
  const written = readFrontmatter(head).value ?? {};
  // The standard allows no underscore, and no doubled or trailing hyphen.
  const name = id.replace(/[_-]+/g, '-').replace(/-$/, '');
  const frontmatter = {
    ...written,
    name,
    description: isText(written.description) ? written.description : description,
  };
  const clean = written.name === name && isText(written.description) && text.startsWith('---\n') && isYaml(head);
  return { frontmatter, bytes: Buffer.from(clean ? text : `---\n${stringify(frontmatter)}---\n\n${body}\n`) };
}

export function isText(value: unknown): value is string {
  return typeof value === 'string' && value.trim() !== '';
}

function isYaml(text: string): boolean {
  try {
    parse(text, { uniqueKeys: false, logLevel: 'error' });
    return true;
  } catch {
    return false;
  }
}
