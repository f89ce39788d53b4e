import { basename, dirname } from 'node:path';
import { getNodeValue, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { parse as parseToml, TomlError } from 'smol-toml';
import { readBounded } from '../../../config/read-bounded.js';
import { invalidInput, messageOf } from '../../../core/errors.js';
import { isObject } from '../../../core/json.js';

/** Claude Code keeps its history in the same file. */
const MAX_BYTES = 32 * 1024 * 1024;
const MAX_SERVERS = 200;

export interface ClientConfig {
  servers: [name: string, entry: unknown][];
  /** What `${workspaceFolder}` and relative paths mean. */
  workspace: string;
  /** VS Code's `inputs` and `sandbox`. */
  inputs: Record<string, unknown>[];
  sandbox: unknown;
  /** Codex fills in nothing, and only Gemini CLI reads `$NAME` without braces. */
  variables: 'none' | 'braced' | 'bare';
}

/** Reads the config file of Claude Desktop, Claude Code, Cursor, VS Code, Codex or Gemini CLI. */
export function readConfig(file: string, project: string): ClientConfig {
  const text = new TextDecoder().decode(readClientFile(file));
  const isToml = /\.toml$/i.test(file) || /^[ \t]*\[mcp_servers\b/m.test(text);
  const root = fieldsOf(isToml ? readToml(file, text) : readJson(file, text));
  const folder = dirname(file);
  const workspace = /^\.(vscode|cursor|gemini|codex)$/.test(basename(folder)) ? dirname(folder) : folder;
  const section = isObject(root.mcp) && 'servers' in root.mcp ? root.mcp : root;
  const projects = fieldsOf(root.projects);
  const lists = [root.mcpServers, root.mcp_servers, section.servers, fieldsOf(projects[project]).mcpServers];
  const servers = [...new Map(lists.flatMap((list) => Object.entries(fieldsOf(list))))];
  if (servers.length > MAX_SERVERS) throw invalidInput(`${file} lists more than ${MAX_SERVERS} servers.`);
  if (servers.length === 0) {
    const elsewhere = 'projects' in root ? ` Of its "projects", only ${project} is read.` : '';
    throw invalidInput(`${file} lists no server under "mcpServers", "servers" or "mcp_servers".${elsewhere}`);
  }
  return {
    servers,
    workspace: project in projects ? project : workspace,
    inputs: Array.isArray(section.inputs) ? section.inputs.map(fieldsOf) : [],
    sandbox: section.sandbox,
    variables: isToml ? 'none' : /settings\.json$/i.test(file) && 'mcpServers' in root ? 'bare' : 'braced',
  };
}

export function readClientFile(file: string): Buffer {
  let bytes: Buffer;
  try {
    bytes = readBounded(file, MAX_BYTES, 'the limit');
  } catch (error) {
    throw invalidInput(`${file} cannot be read: ${messageOf(error)}.`);
  }
  if (bytes.includes(0)) throw invalidInput(`${file} is not in UTF-8. Save it as UTF-8.`);
  return bytes;
}

export function fieldsOf(value: unknown): Record<string, unknown> {
  return isObject(value) ? value : {};
}

/** No message quotes the file, which holds credentials. */
export function readJson(file: string, text: string): unknown {
  const errors: ParseError[] = [];
  let value: unknown;
  try {
    const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    value = tree && getNodeValue(tree);
  } catch {
    throw invalidInput(`${file} nests too deeply.`);
  }
  const [first] = errors;
  if (!first) return value;
  const line = text.slice(0, first.offset).split(/\r\n?|\n/).length;
  const cause = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  throw invalidInput(`${file} is not valid JSON at line ${line}: ${cause}.`);
}

export function readToml(file: string, text: string): unknown {
  try {
    return parseToml(text);
  } catch (error) {
    const [cause = ''] = messageOf(error).replace('Invalid TOML document: ', '').split('\n');
    throw invalidInput(
      `${file} is not valid TOML${error instanceof TomlError ? ` at line ${error.line}` : ''}: ${cause}.`,
    );
  }
}
