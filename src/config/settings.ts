import type * as z from 'zod';
import { DEFAULTS } from './settings/defaults.js';
import type { settingsSchema } from './settings/settings-schema.js';

/** `skillyard.yaml` after its checks, with defaults filled in. Import only types from the schemas: they load Zod. */
export type Settings = z.output<typeof settingsSchema> & {
  /** The `deny` rules of roles that have left the file. They bind whoever still holds such a role. */
  removedRoles?: Record<string, string[]>;
};
export type Limits = Settings['limits'];

export const DEFAULT_SETTINGS: Settings = DEFAULTS;
