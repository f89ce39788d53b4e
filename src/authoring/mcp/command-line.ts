import { existsSync } from 'node:fs';
import { invalidInput } from '../../core/errors.js';
import { parsePackage } from '../../core/mcp-tool.js';
import { pathFrom } from '../../sandbox/folders/protected-paths.js';
import type { ImportOptions } from './import-host.js';
import { readCommand, splitAt } from './launchers.js';
import type { Folder, Wanted } from './wanted.js';

const SOURCES =
  "Name the server as npm:NAME or pypi:NAME (with @VERSION if you want one), as exec:PROGRAM or by its URL, or give a client's config file.";

/** Gives the server that the command's argument names, or else the path of a config file. */
export function readSource(given: string, args: string[], dir: string): Wanted | string {
  const source = given.trim();
  const base = baseFor([source.replace(/^exec:/i, ''), ...args], dir);
  const empty = { base, args: [...args], env: {}, headers: {}, notes: [] };
  if (/^https?:\/\//i.test(source)) return { ...empty, source: { url: source } };
  if (/^exec:./i.test(source)) return { ...empty, ...readCommand(source.slice('exec:'.length).trim(), [...args]) };
  const [isPackage, registry = 'npm', spec = ''] = /^(?:(npm|pypi):|(?=@))(.*)$/i.exec(source) ?? [];
  const found = parsePackage(registry.toLowerCase() === 'npm' ? 'npm' : 'pypi', spec);
  if (found) return { ...empty, source: found };
  if (!isPackage && existsSync(pathFrom(base, source))) return pathFrom(base, source);
  throw invalidInput(
    !isPackage && /\.(jsonc?|toml)$/i.test(source) ? `There is no file ${pathFrom(base, source)}.` : SOURCES,
  );
}

/** Adds what the options say of one server. */
export function withOptions(wanted: Wanted, options: ImportOptions): Wanted {
  const { env = [], secret = [], header = [] } = options;
  if (!env.every((text) => text.includes('=')))
    throw invalidInput('--env takes NAME=value. For a key, use --secret NAME.');
  if (!secret.every((text) => /^(\w+=)?[A-Z_][A-Z\d_]*$/.test(text)))
    throw invalidInput('--secret takes the name of a secret in capitals, such as API_KEY, not its value.');
  if (!header.every((text) => text.includes(':'))) throw invalidInput('--header takes "Name: value".');
  const isRemote = 'url' in wanted.source;
  const unfit = (isRemote ? (['args', 'env', 'command', 'with'] as const) : (['header', 'clientId'] as const)).find(
    (key) => options[key]?.length,
  );
  if (unfit)
    throw invalidInput(
      `A ${isRemote ? 'remote' : 'local'} server takes no ${unfit === 'args' ? 'arguments' : optionOf(unfit)}.`,
    );
  if (isRemote && secret.length > 1)
    throw invalidInput('A remote server takes one --secret, as its bearer token. Use --header for others.');

  const split = (text: string): [string, string] => [text.split('=', 1)[0] ?? '', text.slice(text.indexOf('=') + 1)];
  const secrets = secret.map(split).map(([variable, name]) => [variable, `\${secrets.${name}}`] as const);
  const bearer = isRemote && secrets[0] && { Authorization: `Bearer ${secrets[0][1]}` };
  return {
    ...wanted,
    command: options.command ?? wanted.command,
    with: [...(wanted.with ?? []), ...(options.with ?? [])],
    env: isRemote ? {} : { ...wanted.env, ...Object.fromEntries([...env.map(split), ...secrets]) },
    headers: { ...wanted.headers, ...bearer, ...Object.fromEntries(header.map((text) => splitAt(text, ':'))) },
    client: { ...wanted.client, id: options.clientId ?? wanted.client?.id, secretName: options.clientSecret },
  };
}

export function readFolder(text: string, dir: string): Folder {
  const [, written = '', access] = /^(.*?)(?::(read|write))?$/is.exec(text.trim()) ?? [];
  if (!written) throw invalidInput('--folder takes PATH, or PATH:write.');
  return {
    path: pathFrom(baseFor([written], dir), written),
    access: access?.toLowerCase() === 'write' ? 'write' : 'read',
  };
}

export function optionOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** Relative paths start where the command was typed, unless only the project has them. */
function baseFor(words: string[], dir: string): string {
  const relative = words.filter((word) => /^[^/~-]/.test(word));
  const has = (base: string): boolean => relative.some((word) => existsSync(pathFrom(base, word)));
  return !has(process.cwd()) && has(dir) ? dir : process.cwd();
}
