import type * as z from 'zod';
import { DEFAULTS } from './settings/defaults.js';
import type { settingsSchema } from './settings/settings-schema.js';

/** `skillyard.yaml` after its checks, with defaults filled in. Import only types from the schemas: they load Zod. */
export type Settings = z.output<typeof settingsSchema>;
export type Limits = Settings['limits'];

export const DEFAULT_SETTINGS: Settings = DEFAULTS;
