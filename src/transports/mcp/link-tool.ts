import { randomBytes } from 'node:crypto';
import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { SkillError } from '../../core/errors.js';
import { FILE_REF_PREFIX } from '../../core/file-ref.js';
import type { JsonObject } from '../../core/json.js';
import { type Direction, type FileGrant, LINK_MINUTES, LINK_PATH } from '../../files/file-links.js';
import { checkLabels } from '../../files/labels.js';
import { compileInput } from '../../schema/input.js';
import type { Scope } from './scope.js';

export const LINK_TERMS = `works once, for ${LINK_MINUTES} minutes, and needs no token`;

/** Offered over HTTP. No skill's id has a capital letter. */
export const LINK_TOOL: Tool = {
  name: 'CreateFileLink',
  title: 'Create a link to upload or download a file',
  description: `Gives a URL that moves one file of any size without putting its content in the conversation. It ${LINK_TERMS}. To upload, send the file with "curl -T FILE URL", or ask the user to, and then pass the ref that you got to a skill. Give exactly one field.`,
  inputSchema: {
    type: 'object',
    properties: {
      upload: { type: 'string', description: 'The name of the file to upload, such as form.pdf.' },
      download: { type: 'string', description: 'The "skillyard-file:" reference of the file to download.' },
    },
  },
  annotations: { readOnlyHint: true, openWorldHint: false },
};

/** Throws `SkillError`. */
export async function useLinkTool(scope: Scope, given: unknown): Promise<CallToolResult> {
  const { runtime, caller } = scope;
  const { value } = compileInput(LINK_TOOL.inputSchema as JsonObject)(given, runtime.settings.limits);
  const { upload, download } = value as { upload?: string; download?: string };
  if (!upload === !download) throw new SkillError('INVALID_INPUT', 'Give exactly one of "upload" and "download".');
  const grant = download
    ? { caller, ref: (await runtime.files.describe(caller, download)).ref }
    : { caller, ref: FILE_REF_PREFIX + randomBytes(16).toString('hex'), name: checkLabels({ name: upload }).name };
  const [url] = await createLinks(scope, download ? 'download' : 'upload', [grant]);
  const link = { url, method: download ? 'GET' : 'PUT', ref: grant.ref, expires_in_seconds: LINK_MINUTES * 60 };
  return { content: [{ type: 'text', text: JSON.stringify(link) }], structuredContent: link };
}

export async function createLinks(
  { runtime, origin }: Scope,
  direction: Direction,
  grants: FileGrant[],
): Promise<string[]> {
  const tokens = await runtime.files.links.create(direction, grants);
  return tokens.map((token) => `${origin?.().replace(/\/$/, '')}${LINK_PATH}/${token}`);
}
