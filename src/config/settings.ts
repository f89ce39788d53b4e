import type * as z from 'zod';
import type { Json } from '../core/json.js';
import { DEFAULTS } from './settings/defaults.js';
import type { settingsSchema } from './settings/settings-schema.js';

/** `skillyard.yaml` after its checks, with defaults filled in. Import only types from the schemas: they load Zod. */
export type Settings = Omit<z.output<typeof settingsSchema>, 'skills'> & {
  /** `typed` is `YamlFile.typedAt` of the skill's `config`. Only the skill's schema tells whether `3.10` is text. */
  skills: Record<string, z.output<typeof settingsSchema>['skills'][string] & { typed?: Json }>;
  /** The `deny` rules of roles that have left the file. They bind whoever still holds such a role. */
  removedRoles?: Record<string, string[]>;
};
export type Limits = Settings['limits'];

export const DEFAULT_SETTINGS: Settings = DEFAULTS;
