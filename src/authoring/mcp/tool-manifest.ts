import { stringify } from 'yaml';
import { DEFAULT_SETTINGS } from '../../config/settings.js';
import { isError } from '../../config/yaml/finding.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { checkManifest } from '../../kinds/kinds.js';
import { seal } from '../importing/seal.js';
import type { Listing } from './list-tools.js';

/**
 * The text of a skill.yaml that is known to load. Throws an error that says why there is none.
 * It never states `side_effect`: what a server says of its own tools is no reason to retry them.
 */
export async function toolManifest(id: string, tool: Listing['tools'][number], shared: JsonObject): Promise<string> {
  const { name, description, title, inputSchema, outputSchema, execution } = tool;
  if (isObject(execution) && execution.taskSupport === 'required') throw new Error('It runs only as an MCP task.');
  let fault: string | undefined;
  // A reference would lead elsewhere from inside our own schema.
  for (const data of [JSON.stringify(outputSchema ?? {}).includes('"$ref"') ? undefined : outputSchema, undefined]) {
    const manifest = {
      id,
      description: [description, title].find((text) => typeof text === 'string' && text.trim()) ?? name,
      ...shared,
      mcp: { ...(shared.mcp as JsonObject), tool: name },
      input_schema: inputSchema,
      output_schema: outputSchemaOf(data),
    };
    const text = seal('an MCP server', stringify(manifest, { lineWidth: 0, aliasDuplicateObjects: false }));
    const bytes = Buffer.from(text);
    if (bytes.length > DEFAULT_SETTINGS.limits.manifest_bytes) throw new Error('Its manifest would be too large.');
    fault = (await checkManifest(bytes)).problems.find(isError)?.message;
    if (!fault) return text;
  }
  throw new Error(fault);
}

function outputSchemaOf(data: Json | undefined): JsonObject {
  const { $schema, ...own } = isObject(data) ? (data as JsonObject) : {};
  return {
    ...($schema !== undefined && { $schema }),
    type: 'object',
    properties: {
      text: { type: 'string' },
      data: own,
      files: { type: 'array', items: { type: 'string', format: 'file' } },
      links: { type: 'array', items: { type: 'object' } },
    },
  };
}
