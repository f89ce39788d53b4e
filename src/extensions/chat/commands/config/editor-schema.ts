import { type EditorSchemas, toEditorSchema } from '../../../../authoring/scaffold/editor-schemas.js';
import type { JsonObject } from '../../../../core/json.js';
import { mapOf } from '../../../../schema/keywords.js';
import { commandsSchema } from './commands-schema.js';

export function commandsEditorSchemas(): EditorSchemas {
  const schema = toEditorSchema(commandsSchema, 'cli-config.yaml', (node) => {
    const keys = mapOf<JsonObject>(node.properties);
    if (keys.name) node.patternProperties = { '^x-': {} };
    // An argument may be only a name.
    for (const key of ['args', 'flags']) {
      const list = keys[key];
      if (list) keys[key] = { ...list, items: { anyOf: [{ type: 'string' }, list.items ?? {}] } };
    }
  });
  return { '.skillyard/schemas/cli-config.json': { ...schema, type: ['object', 'null'] } };
}
