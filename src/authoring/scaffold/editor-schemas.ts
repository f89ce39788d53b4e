import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { describedManifestSchema } from '../../catalog/manifest/manifest-schema.js';
import type { JsonObject } from '../../core/json.js';
import { KINDS } from '../../kinds/kinds.js';
import { mapOf } from '../../schema/keywords.js';
import { openStateFolder } from '../../store/state-folder.js';

/** Relative to the project. They describe the installed version of Skillyard, so they are state and are not committed. */
export const SKILL_SCHEMA = '.skillyard/schemas/skill.json';
export const SETTINGS_SCHEMA = '.skillyard/schemas/skillyard.json';

/** JSON Schemas for an editor, by their paths in the project. */
export type EditorSchemas = Record<string, JsonObject>;

const FROM_ENVIRONMENT = { type: 'string', pattern: '\\$\\{' };

export function schemaLine(path: string): string {
  return `# yaml-language-server: $schema=${path}\n`;
}

/** Returns the files that changed. */
export function writeEditorSchemas(dir: string, schemas: EditorSchemas): string[] {
  openStateFolder(dir);
  return Object.entries(schemas).flatMap(([file, schema]) => {
    const path = join(dir, file);
    const text = `${JSON.stringify(schema, null, 2)}\n`;
    if (existsSync(path) && readFileSync(path, 'utf8') === text) return [];
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return [file];
  });
}

export async function editorSchemasFor(settings: z.ZodType): Promise<EditorSchemas> {
  return { [SKILL_SCHEMA]: await skillSchema(), [SETTINGS_SCHEMA]: projectSchema(settings) };
}

async function skillSchema(): Promise<JsonObject> {
  const schema = toEditorSchema(await describedManifestSchema(KINDS), 'skill.yaml');
  const keys = mapOf<JsonObject>(schema.properties);
  // The short forms that are spelt out before zod sees a manifest.
  const trigger = { anyOf: [{ type: 'string' }, keys.triggers?.items ?? {}] };
  keys.triggers = { ...noteOf(keys.triggers), anyOf: [trigger, { type: 'array', items: trigger }] };
  keys.version = { ...noteOf(keys.version), type: ['string', 'number'] };
  return schema;
}

function projectSchema(settings: z.ZodType): JsonObject {
  const schema = toEditorSchema(settings, 'skillyard.yaml', (node) => {
    const free = node.type === 'string' && !node.enum && !node.pattern && !node.format;
    if (free || !['string', 'number', 'integer', 'boolean'].includes(node.type as string)) return;
    const anyOf = [{ ...node }, FROM_ENVIRONMENT];
    const note = noteOf(node);
    for (const key of Object.keys(node)) delete node[key];
    Object.assign(node, note, { anyOf });
  });
  // A file of comments alone is null.
  return { ...schema, type: ['object', 'null'] };
}

export function toEditorSchema(schema: z.ZodType, title: string, adjust?: (node: JsonObject) => void): JsonObject {
  const converted = z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      // These are no keywords of JSON Schema.
      delete jsonSchema.fix;
      delete jsonSchema.defaultInWords;
      adjust?.(jsonSchema as JsonObject);
    },
  });
  return { ...(converted as JsonObject), title, patternProperties: { '^x-': {} } };
}

function noteOf(schema: JsonObject | undefined): JsonObject {
  return schema?.description ? { description: schema.description } : {};
}
