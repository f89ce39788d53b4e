import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Settings } from '../../config/settings.js';
import { SkillError } from '../../core/errors.js';
import { isObject, type JsonObject } from '../../core/json.js';
import { MANIFEST, SKILLS } from '../../core/layout.js';
import type { CallResult } from '../../core/result.js';
import { openStateFolder } from '../../store/state-folder.js';

/** Opens the project in `dir`, calls a skill there, and closes it. */
export type CallIn = (dir: string, skill: string) => Promise<CallResult>;

export interface Listing {
  version: string;
  tools: (JsonObject & { name: string })[];
}

const ID = 'server';
const MAX_TOOLS = 1000;

/** Asks a server for its tools, in the sandbox of a project that exists only for this. `keys` are those of its manifest. */
export async function listTools(
  dir: string,
  { sandbox, limits }: Settings,
  keys: JsonObject,
  callIn: CallIn,
): Promise<Listing> {
  const trial = mkdtempSync(join(openStateFolder(dir), 'import-'));
  try {
    mkdirSync(join(trial, SKILLS, ID), { recursive: true });
    writeFileSync(join(trial, 'skillyard.yaml'), stringify({ sandbox, limits }));
    const manifest = { id: ID, description: 'Lists the tools.', retry_policy: { max_attempts: 1 }, ...keys };
    writeFileSync(join(trial, SKILLS, ID, MANIFEST), stringify(manifest));
    const result = await callIn(trial, ID);
    if (!result.ok) {
      const cause = result.error.message.replaceAll(
        /The skill in \S+ cannot run\. |"server" does not load: |skills\/server\/\S+ /g,
        '',
      );
      throw new SkillError('SKILL_UNAVAILABLE', `The server's tools could not be listed. ${cause}`);
    }
    return readListing(result.output);
  } finally {
    await rm(trial, { recursive: true, force: true, maxRetries: 3 });
  }
}

function readListing(output: unknown): Listing {
  const { version, tools } = output as Record<string, unknown>;
  const isTool = (tool: unknown): boolean => isObject(tool) && typeof tool.name === 'string';
  if (typeof version !== 'string' || !Array.isArray(tools) || !tools.every(isTool)) {
    throw new SkillError('INVALID_OUTPUT', "The server's list of tools is malformed.");
  }
  if (tools.length > MAX_TOOLS) throw new SkillError('TOO_LARGE', `The server lists more than ${MAX_TOOLS} tools.`);
  return { version, tools };
}
