import * as z from 'zod';
import { DEFAULTS } from '../../config/settings/defaults.js';
import { count, milliseconds, text } from '../../config/yaml/fields.js';

const { market } = DEFAULTS;
const roles = z.array(text).default([]).describe('List names from "roles", as in [author, lead].');

export const marketKeys = {
  market: z
    .strictObject({
      submit: roles,
      review: roles,
      install: roles,
      max_bytes: count.default(market.max_bytes),
      max_open: count.default(market.max_open),
      max_per_day: count.default(market.max_per_day),
      check_ms: milliseconds.min(1).default(market.check_ms),
    })
    .prefault({}),
};
