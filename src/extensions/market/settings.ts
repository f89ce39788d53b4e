import * as z from 'zod';
import { rolesListedAt, type SettingsSection, type SettingsWith } from '../../config/settings/section.js';
import { count, milliseconds, text } from '../../config/yaml/fields.js';
import { MARKET_DEFAULTS } from './defaults.js';

const roles = z.array(text).default([]).describe('List names from "roles", as in [author, lead].');

const marketKeys = {
  market: z
    .strictObject({
      submit: roles,
      review: roles,
      install: roles,
      max_bytes: count.default(MARKET_DEFAULTS.max_bytes),
      max_open: count.default(MARKET_DEFAULTS.max_open),
      max_per_day: count.default(MARKET_DEFAULTS.max_per_day),
      check_ms: milliseconds.min(1).default(MARKET_DEFAULTS.check_ms),
    })
    .prefault({}),
};

export type MarketSettings = SettingsWith<typeof marketKeys>;

export const section: SettingsSection<MarketSettings> = {
  keys: marketKeys,
  namedRoles: ({ market }) =>
    (['submit', 'review', 'install'] as const).flatMap((key) => rolesListedAt(['market', key], market[key])),
};
