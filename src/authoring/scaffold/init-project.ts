import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SKILLS } from '../../core/layout.js';
import { type EditorSchemas, SETTINGS_SCHEMA, schemaLine, writeEditorSchemas } from './editor-schemas.js';

const SETTINGS = `${schemaLine(SETTINGS_SCHEMA)}# The operator's settings. Every key is optional, and \${NAME} reads the environment.

# Values for a skill's config_schema:
# skills:
#   my-skill: { config: { region: eu } }

# What the holders of a role may call:
# roles:
#   analyst: { allow: ['tag:data'] }

# The model behind "skillyard ask" and "skillyard generate":
# llm: { base_url: 'http://127.0.0.1:8080/v1', model: NAME, api_key: '\${LLM_API_KEY}' }
`;

/** Makes what a project lacks, and returns that. What is there already stays as it is. */
export function initProject(dir: string, schemas: EditorSchemas): string[] {
  mkdirSync(dir, { recursive: true });
  const made: string[] = [];
  if (!readdirSync(dir).some((name) => /^skillyard\.ya?ml$/i.test(name))) {
    writeFileSync(join(dir, 'skillyard.yaml'), SETTINGS, { flag: 'wx' });
    made.push('skillyard.yaml');
  }
  if (mkdirSync(join(dir, SKILLS), { recursive: true })) made.push(`${SKILLS}/`);
  return [...made, ...writeEditorSchemas(dir, schemas)];
}
