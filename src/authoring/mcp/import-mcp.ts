import { hash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import type { Settings } from '../../config/settings.js';
import { quote } from '../../config/yaml/finding.js';
import { invalidInput, messageOf } from '../../core/errors.js';
import { isPrefix, MAX_PREFIX, PREFIX_RULE, wordsOf } from '../importing/names.js';
import { optionOf, readSource, withOptions } from './command-line.js';
import { readConfig } from './config/read-config.js';
import { readEntry } from './config/read-entry.js';
import type { Import, ImportHost, ImportOptions, ServerReport } from './import-host.js';
import { importServer } from './import-server.js';
import { LeftOut, type Wanted } from './wanted.js';

export interface ConfigReport {
  servers: ({ name: string } & ServerReport)[];
  /** `left out`: it is disabled, or of a form that Skillyard does not run. */
  others: { name: string; status: 'left out' | 'failed'; reason: string }[];
}

const FILLER = new Set(['mcp', 'server', 'modelcontextprotocol']);
/** These say nothing of which server a program or a host is. */
const VAGUE = new Set(['index', 'main', 'dist', 'build', 'src', 'bin', 'www', 'api']);
const FOR_ONE_SERVER = [
  'prefix',
  'tool',
  'command',
  'with',
  'env',
  'secret',
  'header',
  'clientId',
  'clientSecret',
] as const;

/** Writes a skill for each tool of the server that `source` names, or of every server in that config file. */
export async function importMcp(
  dir: string,
  source: string,
  options: ImportOptions,
  settings: Settings,
  host: ImportHost,
): Promise<ServerReport | ConfigReport> {
  const job: Import = { project: { dir, stateDir: join(dir, '.skillyard'), settings: () => settings }, options, host };
  if (options.prefix !== undefined && !isPrefix(options.prefix))
    throw invalidInput(`Give a --prefix of ${PREFIX_RULE}.`);
  try {
    const wanted = readSource(source, options.args ?? [], dir);
    if (typeof wanted === 'string') return await importConfig(wanted, job);
    if (options.server) throw invalidInput('--server chooses among the servers of a config file.');
    const prefix = options.prefix ?? prefixOf(wanted);
    if (!isPrefix(prefix)) throw invalidInput(`Give a --prefix of ${PREFIX_RULE}.`);
    return await importServer(withOptions(wanted, options), prefix, job);
  } catch (error) {
    throw error instanceof LeftOut ? invalidInput(error.message) : error;
  }
}

async function importConfig(file: string, job: Import): Promise<ConfigReport> {
  const { options, project, host } = job;
  const config = readConfig(file, project.dir);
  const names = config.servers.map(([name]) => name);
  const unknown = options.server?.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw invalidInput(
      `${file} has no server ${quote(unknown)}. It has ${names.map((name) => quote(name)).join(', ')}.`,
    );
  const chosen = config.servers.filter(([name]) => options.server?.includes(name) ?? true);
  const single = FOR_ONE_SERVER.find((key) => options[key] !== undefined);
  if (single && chosen.length > 1)
    throw invalidInput(`${optionOf(single)} is for one server. Choose it with --server NAME.`);
  if (options.args?.length) throw invalidInput("A config file gives its servers' arguments itself.");

  const report: ConfigReport = { servers: [], others: [] };
  for (const [name, entry] of chosen) {
    try {
      const prefix = options.prefix ?? prefixAmong(name, names);
      const wanted = withOptions(readEntry(name, entry, config, prefix), options);
      host.note(`Importing ${name}…`);
      report.servers.push({ name, ...(await importServer(wanted, prefix, job)) });
    } catch (error) {
      if (host.person?.hasQuit(error)) throw error;
      report.others.push({ name, status: error instanceof LeftOut ? 'left out' : 'failed', reason: messageOf(error) });
    }
  }
  return report;
}

/** Names that come to the same prefix, such as "my_db" and "myDb", are told apart by a digest. */
function prefixAmong(name: string, names: string[]): string {
  const plain = (text: string): string =>
    isPrefix(text) ? text : asPrefix(wordsOf(text)).replace(/^\d/, 'mcp-$&').slice(0, MAX_PREFIX);
  const prefix = plain(name);
  const isClear =
    isPrefix(prefix) && (prefix === name || !names.some((other) => other !== name && plain(other) === prefix));
  return isClear
    ? prefix
    : `${prefix.slice(0, MAX_PREFIX - 5).replace(/-$/, '') || 'mcp'}-${hash('sha256', name).slice(0, 4)}`;
}

function prefixOf({ source, args }: Wanted): string {
  const telling = (part: string): string[] => wordsOf(part).filter((word) => !FILLER.has(word));
  if ('registry' in source)
    return asPrefix(
      source.name
        .split('/')
        .map(telling)
        .findLast((words) => words.length > 0) ?? [],
    );
  const firstOf = (parts: string[]): string | undefined =>
    parts.map((part) => asPrefix(telling(part).filter((word) => !VAGUE.has(word)))).find(isPrefix);
  if ('url' in source)
    return (
      firstOf(URL.parse(source.url) ? new URL(source.url).hostname.split('.').slice(0, -1).reverse() : []) ?? 'remote'
    );
  const script = args.find((word, at) => /\.[a-z]{2,3}$/.test(word) || args[at - 1] === '-m') ?? source.exec;
  const folders = dirname(script).split('/').reverse();
  return firstOf([basename(script).replace(/\.[a-z]{2,3}$/, ''), ...folders.slice(0, 2)]) ?? 'server';
}

function asPrefix(words: string[]): string {
  return words.join('-').slice(0, MAX_PREFIX).replace(/-$/, '');
}
