import * as z from 'zod';
import { text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const { telemetry } = DEFAULTS;

export const telemetryKeys = {
  telemetry: z
    .strictObject({
      payloads: z
        .boolean()
        .default(telemetry.payloads)
        .describe('With `true`, spans also hold arguments, results and error messages.'),
      metrics_role: text.exactOptional().describe('The role that may read `/metrics`, beside `admin`.'),
      metrics_skills: z
        .int()
        .min(0)
        .max(10_000)
        .default(telemetry.metrics_skills)
        .describe('How many skills get metric series of their own, about 35 each. The rest count as `(other)`.'),
    })
    .prefault({})
    .describe('What traces and metrics hold. The `OTEL_` environment variables turn tracing on.'),
};
