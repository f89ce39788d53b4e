import { Document, isSeq } from 'yaml';
import { DEFAULT_SETTINGS } from '../../config/settings.js';
import { isError } from '../../config/yaml/finding.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { checkManifest } from '../../kinds/kinds.js';
import { digestOf, type Tool } from '../../kinds/mcp/tool-digest.js';
import { seal } from '../importing/seal.js';

const BOUNDS = /^(minimum|maximum|exclusiveM(in|ax)imum|m(in|ax)(Length|Items|Properties))$/;

/**
 * The text of a skill.yaml that is known to load. Throws an error that says why there is none.
 * It never states `side_effect`: what a server says of its own tools is no reason to retry them.
 */
export async function toolManifest(id: string, tool: Tool, shared: JsonObject): Promise<string> {
  const { name, description, title, inputSchema, outputSchema, execution } = tool;
  if (tool.tooDeep) throw new Error('Its schema nests too deeply.');
  if (isObject(execution) && execution.taskSupport === 'required') throw new Error('It runs only as an MCP task.');
  let fault: string | undefined;
  // A reference would lead elsewhere from inside our own schema.
  for (const data of [JSON.stringify(outputSchema ?? {}).includes('"$ref"') ? undefined : outputSchema, undefined]) {
    const manifest = new Document(
      {
        id,
        description: [description, title].find((text) => typeof text === 'string' && text.trim()) ?? name,
        ...shared,
        mcp: { ...(shared.mcp as JsonObject), tool: name, digest: digestOf(tool) },
        input_schema: withoutHugeBounds(inputSchema ?? { type: 'object' }),
        output_schema: withoutHugeBounds(outputSchemaOf(data)),
      },
      { aliasDuplicateObjects: false },
    );
    const locked = manifest.getIn(['mcp', 'with']);
    if (isSeq(locked)) locked.flow = true;
    const text = seal('an MCP server', manifest.toString({ lineWidth: 0 }));
    const bytes = Buffer.from(text);
    if (bytes.length > DEFAULT_SETTINGS.limits.manifest_bytes) throw new Error('Its manifest would be too large.');
    fault = (await checkManifest(bytes)).problems.find(isError)?.message;
    if (!fault) return text;
  }
  throw new Error(fault);
}

/** A limit such as 2^63 - 1 is read as a string, like any large integer. No number that a call can hold reaches it. */
function withoutHugeBounds(schema: Json): Json {
  return JSON.parse(JSON.stringify(schema), (key, value: unknown) =>
    BOUNDS.test(key) && typeof value === 'string' && /^-?\d{16,}(\.0+)?$/.test(value) ? undefined : value,
  ) as Json;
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
