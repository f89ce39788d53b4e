import { type EditorSchemas, editorSchemasFor } from '../authoring/scaffold/editor-schemas.js';
import { settingsSchemaWith } from '../config/settings/check-settings.js';
import { EXTENSIONS } from './extensions.js';
import { loadSections } from './project-settings.js';

/** The schemas of every file that a project may hold. */
export async function loadEditorSchemas(): Promise<EditorSchemas> {
  const added = await Promise.all(EXTENSIONS.map(async (extension) => extension.loadEditorSchemas?.()));
  return Object.assign(await editorSchemasFor(settingsSchemaWith(await loadSections())), ...added);
}
