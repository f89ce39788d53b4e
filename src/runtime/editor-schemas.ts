import { type EditorSchemas, editorSchemasFor } from '../authoring/scaffold/editor-schemas.js';
import { settingsSchema } from '../config/settings/settings-schema.js';
import { commandsEditorSchemas } from '../extensions/chat/commands/config/editor-schema.js';

/** The schemas of every file that a project may hold. */
export async function loadEditorSchemas(): Promise<EditorSchemas> {
  return { ...(await editorSchemasFor(settingsSchema)), ...commandsEditorSchemas() };
}
