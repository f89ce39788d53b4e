import type { Json, JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import { permissionsOf } from '../../kinds/permissions.js';
import { choicesOf, listOf, mapOf, typesOf } from '../../schema/keywords.js';

export function readmeOf(manifest: Manifest): string {
  const { id, description, input_schema, output_schema, examples } = manifest;
  const input = JSON.stringify(examples.find(({ error }) => !error)?.input ?? {});
  const commands = [`skillyard run ${id} --input '${input.replaceAll("'", "'\\''")}'`, `skillyard test ${id}`];
  const parts = [
    `# ${id}`,
    plain(description),
    `\`\`\`sh\n${commands.join('\n')}\n\`\`\``,
    ...fieldTable('Input', input_schema),
    ...fieldTable('Output', output_schema ?? {}),
    ...fieldTable('Settings', { properties: manifest.config_schema }),
    '## Permissions',
    permissionLines(manifest)
      .map((line) => `- ${plain(line)}`)
      .join('\n'),
  ];
  return `${parts.join('\n\n')}\n`;
}

/** Hosts and secrets are named even where there are none. */
export function permissionLines(manifest: Manifest): string[] {
  return Object.entries(permissionsOf(manifest))
    .filter(([name, values]) => values.length > 0 || name === 'hosts' || name === 'secrets')
    .map(([name, values]) => `${name.replaceAll('_', ' ')}: ${values.join(', ') || 'none'}`);
}

function fieldTable(heading: string, schema: JsonObject): string[] {
  const required = listOf<string>(schema.required);
  const rows = Object.entries(mapOf(schema.properties)).map(([name, written]) => {
    const field = typeof written === 'boolean' ? {} : written;
    const type = (choicesOf(field)?.map(json) ?? typesOf(field) ?? ['any']).join(' or ');
    const need = required.includes(name) ? 'yes' : field.default === undefined ? 'no' : `no (${json(field.default)})`;
    const cells = [name, type, need, typeof field.description === 'string' ? field.description : ''];
    return `| ${cells.map(plain).join(' | ')} |`;
  });
  if (rows.length === 0) return [];
  return [`## ${heading}`, ['| Field | Type | Required | Meaning |', '| --- | --- | --- | --- |', ...rows].join('\n')];
}

function json(value: Json): string {
  return JSON.stringify(value);
}

/** Keeps text from being read as Markdown or HTML. */
function plain(text: string): string {
  return text
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/[\\`*[\]<>|#~&]|\b_|_\b/g, '\\$&');
}
