import { isUtf8 } from 'node:buffer';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { invalidInput, messageOf } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { fieldsOf, readClientFile, readJson, readToml } from '../mcp/config/read-config.js';
import type { Client } from './clients.js';
import { editJson, editToml, type Fields } from './edit-config.js';

const BY_HAND = 'Nothing was changed. Add the entry that --print shows by hand.';

export interface Server {
  name: string;
  /** The program and the script that run Skillyard. */
  command: string;
  script: string;
  dir: string;
  /** The other options of `skillyard mcp`, by name. */
  options: Record<string, string | undefined>;
}

/** The text of a file that lists this server alone. */
export function printEntry(client: Client, server: Server): string {
  return edit(client, '', server.name, entryFor(client, server, [])).trimEnd();
}

/** Adds the server to a client's file, or brings its entry up to date. */
export function connect(client: Client, file: string, server: Server): 'added' | 'updated' | 'unchanged' {
  const bytes = existsSync(file) ? readClientFile(file) : Buffer.alloc(0);
  if (!isUtf8(bytes)) throw invalidInput(`${file} is not in UTF-8. Save it as UTF-8.`);
  const mark = bytes.toString('utf8', 0, 3) === '\ufeff' ? '\ufeff' : '';
  const before = bytes.toString().slice(mark.length);
  // The clone has plain objects, whatever the parser made.
  const read = (text: string): unknown => structuredClone((isToml(client) ? readToml : readJson)(file, text));
  const root = read(before) ?? {};
  if (!isObject(root) || !isObject(root[client.key] ?? {}))
    throw invalidInput(`${file} must hold an object, with an object under "${client.key}". ${BY_HAND}`);

  const servers = fieldsOf(root[client.key]);
  const old = Object.hasOwn(servers, server.name) ? fieldsOf(servers[server.name]) : undefined;
  const entry = entryFor(client, server, old ? optionsIn(old, file, server) : []);
  const changed = Object.entries(entry).filter(([field, value]) => !isDeepStrictEqual(old?.[field], value));
  if (changed.length === 0) return 'unchanged';

  const wanted = { ...root, [client.key]: { ...servers, [server.name]: { ...old, ...entry } } };
  let after: string | undefined;
  try {
    const edited = edit(client, before, server.name, Object.fromEntries(changed));
    if (isDeepStrictEqual(read(edited), wanted)) after = edited;
  } catch {}
  if (after === undefined) {
    const forms = 'such as a repeated key, a null or an inline table';
    throw invalidInput(`${file} lists its servers in a form that cannot be edited safely, ${forms}. ${BY_HAND}`);
  }
  try {
    mkdirSync(dirname(file), { recursive: true });
    // In place, so that the file keeps its owner, its mode and any link to it.
    writeFileSync(file, mark + after);
  } catch (error) {
    throw invalidInput(`${file} cannot be written: ${messageOf(error)}.`);
  }
  return old ? 'updated' : 'added';
}

function isToml({ key }: Client): boolean {
  return key === 'mcp_servers';
}

function edit(client: Client, text: string, name: string, fields: Fields): string {
  if (isToml(client)) return editToml(text, client.key, name, fields);
  return editJson(text.trim() === '' ? '{}\n' : text, client.key, name, fields);
}

/** Earlier options stay unless they are given anew, so that a second run never drops a `--role`. */
function entryFor({ key }: Client, { command, script, dir, options }: Server, earlier: string[]): Fields {
  const given = Object.entries({ dir, ...options }).flatMap(([name, value]) =>
    value === undefined ? [] : [[`--${name}`, value]],
  );
  const isGiven = (word = ''): boolean => given.some(([flag]) => flag === word);
  const kept = earlier.filter((word, at) => !isGiven(word.split('=')[0]) && !isGiven(earlier[at - 1]));
  const rest = [...given, kept].flat();
  const isSame =
    isDeepStrictEqual(rest.toSorted(), earlier.toSorted()) &&
    given.every(([flag = '', value]) => earlier[earlier.indexOf(flag) + 1] === value);
  return { ...(key === 'servers' && { type: 'stdio' }), command, args: [script, 'mcp', ...(isSame ? earlier : rest)] };
}

/** What follows `mcp` in an entry. Refuses one that is another program's, or that of another project that still exists. */
function optionsIn({ command, args }: Record<string, unknown>, file: string, { name, dir }: Server): string[] {
  const words = [command, ...(Array.isArray(args) ? (args as unknown[]) : [])].map(String);
  const at = words.indexOf('mcp');
  const options = words.slice(at + 1).flatMap((word) => (word.startsWith('--dir=') ? ['--dir', word.slice(6)] : word));
  const theirs = options.includes('--dir') ? resolve(dir, options[options.indexOf('--dir') + 1] ?? '') : dir;
  const isOurs = /(^|[\\/])skillyard(\.cjs|@[^\\/]*)?$/.test(words[at - 1] ?? '');
  if (isOurs && (theirs === dir || !existsSync(theirs))) return options;
  const what = isOurs ? `serves the project ${theirs}` : 'is another program';
  throw invalidInput(`${file} already has a server "${name}", which ${what}. Choose another name with --name.`);
}
