import { applyEdits, modify } from 'jsonc-parser';
import { parse, stringify } from 'smol-toml';

export type Fields = Record<string, string | string[]>;

/** Sets these fields of one server, and leaves the rest of the text as it is. */
export function editJson(text: string, key: string, name: string, fields: Fields): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const options = {
    formattingOptions: { insertSpaces: indent[0] === ' ', tabSize: indent.length },
    // Put last, a key would come between the one before it and that one's comment.
    getInsertionIndex: () => 0,
  };
  return Object.entries(fields).reduceRight(
    (edited, [field, value]) => applyEdits(edited, modify(edited, [key, name, field], value, options)),
    text,
  );
}

/** As `editJson`, for a server that has a table of its own or is not yet listed. `name` needs no quotes. */
export function editToml(text: string, key: string, name: string, fields: Fields): string {
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const lines = text.split(/(?<=\n)/);
  const statement = (field: string): string => stringify({ [field]: fields[field] }).trimEnd();
  const header = new RegExp(`^\\s*\\[\\s*["']?${key}["']?\\s*\\.\\s*["']?${name}["']?\\s*\\]`);
  const table = lines.findIndex((line) => header.test(line));
  if (table === -1) {
    const gap = text === '' ? '' : text.endsWith('\n') ? eol : eol + eol;
    return text + gap + [`[${key}.${name}]`, ...Object.keys(fields).map(statement), ''].join(eol);
  }
  for (const field of Object.keys(fields)) {
    const assignment = new RegExp(`^(\\s*)["']?${field}["']?\\s*=`);
    const from = lines.findIndex((line, at) => at > table && assignment.test(line));
    if (from === -1) continue;
    let to = from + 1;
    while (to < lines.length && !isToml(lines.slice(from, to).join(''))) to++;
    const old = lines.slice(from, to);
    const indent = assignment.exec(old[0] as string)?.[1];
    const comments = old.flatMap((line) => commentIn(line) ?? []);
    lines.splice(from, to - from, ...[...comments, statement(field)].map((line) => `${indent}${line}${eol}`));
  }
  return lines.join('');
}

function commentIn(line: string): string | undefined {
  return /^(?:[^"'#]|"(?:[^"\\]|\\.)*"|'[^']*')*(#[^\r\n]*)/.exec(line)?.[1];
}

function isToml(text: string): boolean {
  try {
    parse(text);
    return true;
  } catch {
    return false;
  }
}
