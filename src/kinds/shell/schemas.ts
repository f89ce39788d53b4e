import type { JsonObject } from '../../core/json.js';
import type { FolderAccess } from '../../core/manifest.js';

export type ShellInput = {
  command: string;
  skill?: string;
  files?: string[];
  timeout_ms?: number;
  workspace?: string;
};

export type OutputFile = { path: string; ref?: string; size: number };

const MAX_COMMAND_CHARS = 1_000_000;
const MAX_FILES_IN = 100;
const TEXT = { type: 'string' };

/** The descriptions are all that a model is taught, and are paid for in every conversation. */
export function inputSchemaOf(timeoutMs: number, folders: Record<string, FolderAccess>): JsonObject {
  const granted = Object.entries(folders).map(
    ([name, access]) => ` $${folderVariable(name)} is a folder to ${access}.`,
  );
  const command =
    'Runs in bash, in your workspace. Files last between calls; variables, `cd` and background processes do not. ' +
    `Files that it makes or changes are returned. python and node are there. Use $TMPDIR, not /tmp.${granted.join('')}`;
  return {
    type: 'object',
    properties: {
      command: { type: 'string', minLength: 1, maxLength: MAX_COMMAND_CHARS, description: command },
      skill: { type: 'string', description: "A skill's id. The paths in its instructions then work as written." },
      files: {
        type: 'array',
        items: { type: 'string', format: 'file' },
        maxItems: MAX_FILES_IN,
        description: 'Files to put in the workspace first, under their names.',
      },
      timeout_ms: { type: 'integer', minimum: 1, description: `The default, and the most, is ${timeoutMs}.` },
      workspace: { type: 'string', minLength: 1, maxLength: 100, description: 'Names a separate workspace.' },
    },
    required: ['command'],
    additionalProperties: false,
  };
}

export const OUTPUT_SCHEMA: JsonObject = {
  type: 'object',
  properties: {
    exit_code: { type: 'integer' },
    stdout: TEXT,
    stderr: TEXT,
    files: {
      type: 'array',
      items: {
        type: 'object',
        properties: { path: TEXT, ref: { type: 'string', format: 'file' }, size: { type: 'integer' } },
        required: ['path', 'size'],
      },
    },
    timed_out: { type: 'boolean' },
    notes: { type: 'array', items: TEXT },
  },
  required: ['exit_code', 'stdout', 'stderr', 'files'],
};

export function folderVariable(name: string): string {
  return `FOLDER_${name.toUpperCase().replace(/\W/g, '_')}`;
}
