import * as z from 'zod';
import { text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const { telemetry } = DEFAULTS;

export const telemetryKeys = {
  telemetry: z
    .strictObject({
      payloads: z.boolean().default(telemetry.payloads),
      metrics_role: text.exactOptional(),
      metrics_skills: z.int().min(0).max(10_000).default(telemetry.metrics_skills),
    })
    .prefault({}),
};
