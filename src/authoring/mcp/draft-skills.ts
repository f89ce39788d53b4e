import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { structuredPatch } from 'diff';
import { parseDocument, stringify } from 'yaml';
import { quote } from '../../config/yaml/finding.js';
import { invalidInput, messageOf } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import { parsePackage } from '../../core/mcp-tool.js';
import { isTool, type Tool } from '../../kinds/mcp/tool-digest.js';
import { MAX_ID, wordsOf } from '../importing/names.js';
import { readText, surveyFor } from '../importing/present-skills.js';
import { isUnedited } from '../importing/seal.js';
import { fieldsOf } from './config/read-config.js';
import type { Import, ImportedSkill, ServerReport } from './import-host.js';
import type { Plan } from './plan.js';
import { toolManifest } from './tool-manifest.js';

type Drafts = Pick<ServerReport, 'skills' | 'skipped' | 'dropped'> & {
  /** The text of each manifest to write, by its path. */
  files: Map<string, string>;
};

/** Works out a skill for each tool, and how it differs from what the project has. `shared` holds the keys that all have. */
export async function draftSkills(
  { project: { dir }, options }: Import,
  { prefix, server }: Plan,
  listed: Json[],
  shared: JsonObject,
): Promise<Drafts> {
  const { present, home } = surveyFor(dir, prefix);
  const drafts: Drafts = { skills: [], skipped: [], dropped: [], files: new Map() };
  const tools = new Map<string, Tool>();
  for (const [at, entry] of listed.entries()) {
    if (!isTool(entry)) drafts.skipped.push({ tool: `entry ${at + 1}`, reason: 'It has no name.' });
    else if (tools.has(entry.name))
      drafts.skipped.push({ tool: entry.name, reason: 'It is listed again. The first counts.' });
    else tools.set(entry.name, entry);
  }
  if (tools.size === 0) throw invalidInput('The server lists no tools.');
  const unknown = options.tool?.find((name) => !tools.has(name));
  if (unknown !== undefined)
    throw invalidInput(
      `The server has no tool ${quote(unknown)}. It has ${[...tools.keys()].map((name) => quote(name)).join(', ')}.`,
    );

  const only = options.tool ?? server.onlyTools;
  for (const [name, id] of idsOf([...tools.keys()], prefix)) {
    if (only?.includes(name) === false || (!options.tool && server.notTools?.includes(name))) continue;
    const folder = `${home}/${id}`;
    const path = join(dir, folder, MANIFEST);
    try {
      const rival = present.find((skill) => skill.id === id && skill.folder !== folder);
      if (rival) throw new Error(`${rival.folder} has the id ${id}. Choose another --prefix.`);
      const text = await toolManifest(id, tools.get(name) as Tool, shared);
      const change = compare(existsSync(path) ? readText(path) : undefined, text);
      if (change.status === 'created' || change.status === 'updated') drafts.files.set(path, text);
      drafts.skills.push({ id, tool: name, folder, ...change });
    } catch (error) {
      drafts.skipped.push({ tool: name, reason: messageOf(error) });
    }
  }
  for (const { folder, text } of present.filter((skill) => skill.folder.startsWith(`${home}/`))) {
    const { mcp } = read(text);
    if (identityOf(mcp) === identityOf(shared.mcp) && typeof mcp.tool === 'string' && !tools.has(mcp.tool))
      drafts.dropped.push(folder);
  }
  return drafts;
}

function compare(earlier: string | undefined, text: string): Pick<ImportedSkill, 'status' | 'difference'> {
  if (earlier === undefined) return { status: 'created' };
  if (earlier === text) return { status: 'unchanged' };
  const [before, now] = [read(earlier), read(text)];
  const isKept = !isUnedited('an MCP server', earlier);
  // Secrets are granted by folder, so another server must not take over this one's.
  if (!isKept && identityOf(before.mcp) !== identityOf(now.mcp))
    throw new Error('Its folder holds a tool of another server. Choose another --prefix.');
  const status = isKept ? 'kept' : 'updated';
  // The user's own edits are no news.
  if (before.mcp.digest === now.mcp.digest) return { status };
  const { hunks = [] } =
    structuredPatch('', '', before.shown, now.shown, '', '', { context: 2, maxEditLength: 2000 }) ?? {};
  const difference = hunks.map(({ lines }) => lines.join('\n')).join('\n…\n');
  return { status, ...(before.shown !== now.shown && { difference: difference || 'Most of it has changed.' }) };
}

/** `shown` is what a model reads of the skill. */
function read(text: string): { mcp: Record<string, unknown>; shown: string } {
  const document = parseDocument(text);
  const { mcp, description, input_schema, output_schema } = fieldsOf(document.errors.length === 0 && document.toJS());
  return { mcp: fieldsOf(mcp), shown: stringify({ description, input_schema, output_schema }, { lineWidth: 0 }) };
}

/** What stays the same across a server's versions and options. */
function identityOf(section: unknown): string | undefined {
  const { npm, pypi, exec, args, url } = fieldsOf(section);
  if (typeof url === 'string') return url.split('/', 3).join('/');
  if (typeof exec === 'string')
    return `${exec} ${[args].flat().find((word): word is string => typeof word === 'string' && /\.\w+$/.test(word)) ?? ''}`;
  return parsePackage(npm ? 'npm' : 'pypi', String(npm ?? pypi))?.name;
}

/** An id depends neither on the order of the tools nor on a filter. */
function idsOf(names: string[], prefix: string): [name: string, id: string][] {
  const plain = names.map((name) =>
    `${prefix}-${wordsOf(name).join('-')}`.replace(`${prefix}-${prefix}-`, `${prefix}-`),
  );
  return names.map((name, at) => {
    const id = plain[at] as string;
    const isClear = !id.endsWith('-') && plain.indexOf(id) === plain.lastIndexOf(id) && id.length <= MAX_ID;
    return [name, isClear ? id : `${id.slice(0, MAX_ID - 7).replace(/-$/, '')}-${hash('sha256', name).slice(0, 6)}`];
  });
}
