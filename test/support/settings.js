import * as check from '../../src/config/settings/check-settings.js';
import { loadSections } from '../../src/runtime/project-settings.js';

const sections = await loadSections();

/** These know the sections of every extension. */
export const settingsSchema = check.settingsSchemaWith(sections);
export const checkSettings = (file, bytes) => check.checkSettings(file, bytes, { sections });
