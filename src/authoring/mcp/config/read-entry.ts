import { existsSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { invalidInput } from '../../../core/errors.js';
import { isObject } from '../../../core/json.js';
import { pathFrom } from '../../../sandbox/folders/protected-paths.js';
import { readText } from '../../importing/present-skills.js';
import { readCommand } from '../launchers.js';
import { type KnownClient, LeftOut, type Wanted } from '../wanted.js';
import { type ClientConfig, fieldsOf } from './read-config.js';
import { Variables } from './variables.js';

type Fields = Record<string, unknown>;

const READ_KEYS = new Set(
  [
    ['type', 'transport', 'description', 'enabled', 'disabled', 'timeout', 'tool_timeout_sec', 'sandbox'],
    ['command', 'args', 'env', 'env_vars', 'envFile', 'cwd'],
    [
      'url',
      'httpUrl',
      'serverUrl',
      'headers',
      'http_headers',
      'env_http_headers',
      'bearer_token_env_var',
      'oauth',
      'auth',
    ],
    ['includeTools', 'excludeTools', 'enabled_tools', 'disabled_tools'],
  ].flat(),
);
/** The sandbox gives a server its own. */
const SANDBOX_VARIABLES = /^(PATH|HOME|TMPDIR|(HTTPS?|ALL|NO)_PROXY)$/i;

/** Reads one server of a config file. The clients' keys do not clash, so all are read in every file. */
export function readEntry(name: string, entry: unknown, config: ClientConfig, prefix: string): Wanted {
  if (!isObject(entry)) throw invalidInput('Its entry is not an object.');
  if (entry.enabled === false || entry.disabled === true) throw new LeftOut('It is disabled in the file.');
  const variables = new Variables(config, prefix);
  const cwd = typeof entry.cwd === 'string' ? pathFrom(config.workspace, variables.expand(entry.cwd)) : undefined;
  const base = cwd ?? config.workspace;
  const url = entry.httpUrl ?? entry.url ?? entry.serverUrl;
  const server = typeof url === 'string' ? readRemote(url, entry, variables) : readLocal(entry, base, variables);
  const unread = Object.keys(entry).filter((key) => !READ_KEYS.has(key));
  const timeoutMs = Number(entry.tool_timeout_sec) * 1000 || Number(entry.timeout);
  const { network, filesystem } = fieldsOf(entry.sandbox ?? (entry.sandboxEnabled === true && config.sandbox));
  const writable = listOf(fieldsOf(filesystem), 'allowWrite') ?? [];
  return {
    env: {},
    headers: {},
    ...server,
    name,
    base,
    cwd,
    client: readClient(fieldsOf(entry.oauth ?? entry.auth), variables),
    credentials: variables.credentials,
    onlyTools: listOf(entry, 'includeTools') ?? listOf(entry, 'enabled_tools'),
    notTools: listOf(entry, 'excludeTools') ?? listOf(entry, 'disabled_tools'),
    // Some clients count "timeout" in seconds.
    timeoutMs: timeoutMs >= 1000 ? Math.round(timeoutMs) : undefined,
    allowed: {
      hosts: listOf(fieldsOf(network), 'allowedDomains') ?? [],
      folders: writable.map((path) => ({ path: pathFrom(base, variables.expand(path)), access: 'write' })),
    },
    notes: [...server.notes, ...(unread.length > 0 ? [`Not used: ${unread.join(', ')}.`] : [])],
  };
}

type Server = Pick<Wanted, 'source' | 'args' | 'notes'> & Partial<Wanted>;

function readRemote(url: string, entry: Fields, variables: Variables): Server {
  if (/^wss?:/i.test(url)) throw new LeftOut('It is reached by WebSocket, which is no transport of MCP.');
  const headers = {
    ...textsOf(entry, 'headers', (value, name) => variables.expand(value, name)),
    ...textsOf(entry, 'http_headers', (value, name) => variables.expand(value, name)),
    ...textsOf(entry, 'env_http_headers', (variable, name) => variables.fromEnvironment(variable, name)),
  };
  if (typeof entry.bearer_token_env_var === 'string')
    headers.Authorization = `Bearer ${variables.fromEnvironment(entry.bearer_token_env_var, 'token')}`;
  const isSse = String(entry.type ?? entry.transport).toLowerCase() === 'sse';
  return {
    source: { url: variables.expand(url).trim(), transport: isSse ? 'sse' : undefined },
    args: [],
    headers,
    notes: [],
  };
}

function readLocal(entry: Fields, base: string, variables: Variables): Server {
  if (typeof entry.command !== 'string' || !entry.command.trim())
    throw invalidInput('It has neither "command" nor "url".');
  const own = textsOf(entry, 'env', (value, name) => variables.expand(value, name));
  const written = listOf(entry, 'args') ?? [];
  // mcp-remote reads the entry's own variables in its arguments.
  const fromOwn = (text: string): string | undefined => {
    const [, lead, name = ''] = /^([^$]*)\$\{(\w+)\}$/.exec(text) ?? [];
    return Object.hasOwn(own, name) ? `${lead}${own[name]}` : undefined;
  };
  const args = written.map(
    (text, at) => fromOwn(text) ?? variables.expand(text, written[at - 1]?.startsWith('-') ? written[at - 1] : ''),
  );
  const command = variables.expand(entry.command).trim();
  // Cursor takes a whole command line here.
  const [program = '', ...leading] =
    existsSync(pathFrom(base, command)) || /^[a-z]:\\/i.test(command) ? [command] : splitWords(command);
  const launched = readCommand(program, [...leading, ...args]);
  if ('url' in launched.source) return launched;

  const passed = (Array.isArray(entry.env_vars) ? entry.env_vars : []).map((each) =>
    String(fieldsOf(each).name ?? each),
  );
  const env = Object.entries({
    ...(typeof entry.envFile === 'string' && readEnvFile(pathFrom(base, variables.expand(entry.envFile)))),
    ...Object.fromEntries(passed.map((name) => [name, variables.fromEnvironment(name, name)])),
    ...own,
  });
  const dropped = env.map(([name]) => name).filter((name) => SANDBOX_VARIABLES.test(name));
  if (dropped.length > 0) launched.notes.push(`The sandbox has its own ${dropped.join(', ')}.`);
  return { ...launched, env: Object.fromEntries(env.filter(([name]) => !dropped.includes(name))) };
}

function readEnvFile(file: string): Record<string, string> {
  const text = readText(file);
  if (text === undefined) throw invalidInput(`Its envFile, ${file}, does not exist.`);
  return parseEnv(text) as Record<string, string>;
}

function readClient(given: Fields, variables: Variables): KnownClient {
  const textOf = (value: unknown): string | undefined =>
    typeof value === 'string' ? variables.expand(value) : undefined;
  return {
    id: textOf(given.clientId ?? given.client_id ?? given.CLIENT_ID),
    secret: textOf(given.clientSecret ?? given.client_secret ?? given.CLIENT_SECRET),
    scopes: typeof given.scopes === 'string' ? splitWords(given.scopes) : listOf(given, 'scopes'),
  };
}

function splitWords(text: string): string[] {
  return Array.from(text.matchAll(/"([^"]*)"|'([^']*)'|\S+/g), ([word, double, single]) => double ?? single ?? word);
}

function listOf(fields: Fields, key: string): string[] | undefined {
  const list = fields[key] ?? undefined;
  if (list === undefined || (Array.isArray(list) && list.every(isScalar))) return list?.map(String);
  throw invalidInput(`Its "${key}" is not a list of strings.`);
}

/** A null stands for a variable that is unset. */
function textsOf(fields: Fields, key: string, read: (value: string, name: string) => string): Record<string, string> {
  const given = fields[key] ?? {};
  const entries = Object.entries(fieldsOf(given)).filter(([, value]) => value !== null);
  if (!isObject(given) || !entries.every(([, value]) => isScalar(value)))
    throw invalidInput(`Its "${key}" must give a string for each name.`);
  return Object.fromEntries(entries.map(([name, value]) => [name.trim(), read(String(value), name)]));
}

function isScalar(value: unknown): boolean {
  return ['string', 'number', 'boolean'].includes(typeof value);
}
