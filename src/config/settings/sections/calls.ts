import * as z from 'zod';
import { count, milliseconds, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const { call_log: callLog, approvals, triggers } = DEFAULTS;

export const callKeys = {
  call_log: z
    .strictObject({
      retention_days: z.number().gt(0).max(36_500).default(callLog.retention_days),
      max_calls: count.default(callLog.max_calls),
      payloads: z.boolean().default(callLog.payloads),
    })
    .prefault({}),
  approvals: z
    .strictObject({
      expire_hours: z.number().gt(0).max(8760).default(approvals.expire_hours),
      /** Lets the person at an MCP client approve that client's own calls. */
      elicitation: z.boolean().default(approvals.elicitation),
    })
    .prefault({}),
  triggers: z
    .strictObject({
      role: text.optional().describe('Name one of the roles in this file.'),
      max_deliveries: count.max(100).default(triggers.max_deliveries),
      retry_delay_ms: milliseconds.default(triggers.retry_delay_ms),
    })
    .prefault({}),
};
