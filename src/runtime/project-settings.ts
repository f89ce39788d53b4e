import type { SettingsSection } from '../config/settings/section.js';
import { openSettings, type SettingsFile, type SettingsOptions } from '../config/settings-file.js';
import { EXTENSIONS, type ProjectSettings } from './extensions.js';

/** Opens skillyard.yaml with the sections of every extension. */
export async function openProjectSettings(options: SettingsOptions): Promise<SettingsFile<ProjectSettings>> {
  const defaults = Object.assign({}, ...EXTENSIONS.map((extension) => extension.defaults));
  return (await openSettings(options, { defaults, load: loadSections })) as SettingsFile<ProjectSettings>;
}

/** For a command that needs the settings, and must not open the project. */
export async function readProjectSettings(dir: string): Promise<ProjectSettings> {
  return (await openProjectSettings({ dir, log: () => {}, watch: false })).current;
}

export function loadSections(): Promise<SettingsSection[]> {
  return Promise.all(EXTENSIONS.map((extension) => extension.loadSettings()));
}
