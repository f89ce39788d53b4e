import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_SETTINGS, type Settings } from '../../config/settings.js';
import { isError, quote } from '../../config/yaml/finding.js';
import { invalidInput, messageOf } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import { formatPackage, parsePackage } from '../../core/mcp-tool.js';
import { checkManifest } from '../../kinds/kinds.js';
import { isPrefix, MAX_ID, MAX_PREFIX, PREFIX_RULE, wordsOf } from '../importing/names.js';
import { readText, surveyFor } from '../importing/present-skills.js';
import { isUnedited } from '../importing/seal.js';
import { writeWhole } from '../../core/write-whole.js';
import { type CallIn, type Listing, listTools } from './list-tools.js';
import { toolManifest } from './tool-manifest.js';

export interface ImportOptions {
  args?: string[];
  command?: string;
  /** Each is `NAME=value`. */
  env?: string[];
  /** Each is `NAME`, or `VARIABLE=NAME` where the two differ. */
  secret?: string[];
  host?: string[];
  scratch?: boolean;
  tool?: string[];
  prefix?: string;
  dryRun?: boolean;
}

export interface ImportReport {
  /** With its exact version. */
  package: string;
  secrets: string[];
  hosts: string[];
  /** `kept`: it was edited, and is left as it is. */
  skills: { id: string; tool: string; folder: string; status: 'created' | 'updated' | 'unchanged' | 'kept' }[];
  skipped: { tool: string; reason: string }[];
}

const FILLER = new Set(['mcp', 'server', 'modelcontextprotocol']);
/** Many servers do not start without a key, so they get a placeholder until the real one is granted. */
const PLACEHOLDER = 'placeholder';

/** Writes a skill for each tool of the server that `source` names, as `npm:NAME` or `pypi:NAME`. */
export async function importMcp(
  dir: string,
  source: string,
  options: ImportOptions & { settings?: Settings },
  callIn: CallIn,
): Promise<ImportReport> {
  const [, registry = 'npm', spec = ''] = /^(?:(npm|pypi):|(?=@))(.*)$/i.exec(source.trim()) ?? [];
  const wanted = parsePackage(registry.toLowerCase() === 'npm' ? 'npm' : 'pypi', spec);
  if (!wanted) throw invalidInput('Name the server as npm:NAME or pypi:NAME, with @VERSION after it if you want one.');
  const prefix = options.prefix ?? prefixOf(wanted.name);
  if (!isPrefix(prefix)) throw invalidInput(`Give a --prefix of ${PREFIX_RULE}.`);
  const { present, home } = surveyFor(dir, prefix);

  const { plain, secret } = readVariables(options);
  const { command, args = [], host: hosts = [], scratch } = options;
  const secrets = [...new Set(secret.map(([, name]) => name))];
  const keysFor = (version: string, fill: (name: string) => string): JsonObject => {
    const env = [...plain, ...secret.map(([variable, name]) => [variable, fill(name)])];
    const mcp = {
      [wanted.registry]: formatPackage({ ...wanted, version }),
      ...(command !== undefined && { command }),
      ...(args.length > 0 && { args }),
      ...(env.length > 0 && { env: Object.fromEntries(env) as JsonObject }),
    };
    return { mcp, ...(scratch && { filesystem: { scratch } }) };
  };
  const sharedKeys = (version: string): JsonObject => ({
    group: prefix,
    ...(secrets.length > 0 && { required_secrets: secrets }),
    ...(hosts.length > 0 && { network_policy: { allowed_hosts: hosts } }),
    ...keysFor(version, (name) => `\${secrets.${name}}`),
  });
  await checkKeys(sharedKeys(wanted.version));

  const { version, tools } = await listTools(
    dir,
    options.settings ?? DEFAULT_SETTINGS,
    keysFor(wanted.version, () => PLACEHOLDER),
    callIn,
  );
  const report: ImportReport = {
    package: formatPackage({ ...wanted, version }),
    secrets,
    hosts,
    skills: [],
    skipped: [],
  };
  for (const tool of select(tools, options.tool)) {
    const id = idOf(tool.name, prefix, tools);
    const folder = `${home}/${id}`;
    const path = join(dir, folder, MANIFEST);
    try {
      const rival = present.find((skill) => skill.id === id && skill.folder !== folder);
      if (rival) throw new Error(`${rival.folder} has the id ${id}. Choose another --prefix.`);
      const text = await toolManifest(id, tool, sharedKeys(version));
      const status = existsSync(join(dir, folder)) ? statusOf(readText(path), text, wanted.name) : 'created';
      if (!options.dryRun && (status === 'created' || status === 'updated')) writeWhole(path, text);
      report.skills.push({ id, tool: tool.name, folder, status });
    } catch (error) {
      report.skipped.push({ tool: tool.name, reason: messageOf(error) });
    }
  }
  return report;
}

function statusOf(earlier: string | undefined, text: string, name: string): ImportReport['skills'][number]['status'] {
  if (earlier === undefined) return 'created';
  if (earlier === text) return 'unchanged';
  if (!isUnedited('an MCP server', earlier)) return 'kept';
  // Secrets are granted by folder, so another package must not take over this one's.
  const [, before] = /^ {2}(?:npm|pypi): "?(@?[^@=["\n]+)/m.exec(earlier) ?? [];
  if (before !== name) throw new Error('Its folder holds a tool of another server. Choose another --prefix.');
  return 'updated';
}

function readVariables({ env = [], secret = [] }: ImportOptions): Record<'plain' | 'secret', [string, string][]> {
  const split = (text: string): [string, string] => [text.split('=', 1)[0] ?? '', text.slice(text.indexOf('=') + 1)];
  if (!env.every((text) => text.includes('=')))
    throw invalidInput('--env takes NAME=value. For a key, use --secret NAME.');
  if (!secret.every((text) => /^(\w+=)?[A-Z_][A-Z\d_]*$/.test(text))) {
    throw invalidInput('--secret takes the name of a secret in capitals, such as API_KEY, not its value.');
  }
  return { plain: env.map(split), secret: secret.map(split) };
}

/** Checks the options for mistakes before anything is installed. */
async function checkKeys(keys: JsonObject): Promise<void> {
  const { problems } = await checkManifest(Buffer.from(JSON.stringify({ id: 'a', description: 'a', ...keys })));
  const fault = problems.find(isError);
  if (fault) throw invalidInput(`${fault.message} ${fault.fix ?? ''}`.trim());
}

function select(tools: Listing['tools'], names: string[] | undefined): Listing['tools'] {
  if (tools.length === 0) throw invalidInput('The server lists no tools.');
  const unknown = names?.find((name) => !tools.some((tool) => tool.name === name));
  if (unknown === undefined) return tools.filter(({ name }) => names?.includes(name) ?? true);
  throw invalidInput(
    `The server has no tool ${quote(unknown)}. It has ${tools.map(({ name }) => quote(name)).join(', ')}.`,
  );
}

function prefixOf(name: string): string {
  const telling = (part: string): string[] => wordsOf(part).filter((word) => !FILLER.has(word));
  const words =
    name
      .split('/')
      .map(telling)
      .findLast((found) => found.length > 0) ?? [];
  return words.join('-').slice(0, MAX_PREFIX).replace(/-$/, '');
}

/** It depends neither on the order of the tools nor on a filter. */
function idOf(name: string, prefix: string, tools: Listing['tools']): string {
  const plain = (text: string): string =>
    `${prefix}-${wordsOf(text).join('-')}`.replace(`${prefix}-${prefix}-`, `${prefix}-`);
  const id = plain(name);
  const isClear = !id.endsWith('-') && !tools.some((tool) => tool.name !== name && plain(tool.name) === id);
  if (isClear && id.length <= MAX_ID) return id;
  return `${id.slice(0, MAX_ID - 7).replace(/-$/, '')}-${hash('sha256', name).slice(0, 6)}`;
}
