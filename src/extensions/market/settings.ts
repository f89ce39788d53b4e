import * as z from 'zod';
import { rolesListedAt, type SettingsSection, type SettingsWith } from '../../config/settings/section.js';
import { count, milliseconds, text } from '../../config/yaml/fields.js';
import { MARKET_DEFAULTS } from './defaults.js';

const roles = z.array(text).default([]).meta({ fix: 'List names from "roles", as in [author, lead].' });

const marketKeys = {
  market: z
    .strictObject({
      submit: roles.describe('The roles that may submit skills. A submitter sees only their own submissions.'),
      review: roles.describe('The roles that may read every submission, and release or reject it.'),
      install: roles.describe('The roles that may download the code of the released skills that they may call.'),
      max_bytes: count
        .default(MARKET_DEFAULTS.max_bytes)
        .describe('The largest package, packed or unpacked. `limits.code_bytes` and `limits.code_files` hold too.'),
      max_open: count
        .default(MARKET_DEFAULTS.max_open)
        .describe('The most submissions of one caller that are being checked or wait for review.'),
      max_per_day: count
        .default(MARKET_DEFAULTS.max_per_day)
        .describe('The most submissions of one caller in 24 hours.'),
      check_ms: milliseconds
        .min(1)
        .default(MARKET_DEFAULTS.check_ms)
        .describe('How long all tests of one submission may take.'),
    })
    .prefault({})
    .describe('Who may use the marketplace, beside admins, and its limits.'),
};

export type MarketSettings = SettingsWith<typeof marketKeys>;

export const section: SettingsSection<MarketSettings> = {
  keys: marketKeys,
  namedRoles: ({ market }) =>
    (['submit', 'review', 'install'] as const).flatMap((key) => rolesListedAt(['market', key], market[key])),
};
