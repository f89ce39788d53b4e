import * as z from 'zod';
import { count, milliseconds, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const { call_log: callLog, approvals, triggers } = DEFAULTS;

export const callKeys = {
  call_log: z
    .strictObject({
      retention_days: z
        .number()
        .gt(0)
        .max(36_500)
        .default(callLog.retention_days)
        .describe('How long a call stays in the log.'),
      max_calls: count.default(callLog.max_calls).describe('The most calls that the log keeps.'),
      payloads: z.boolean().default(callLog.payloads).describe('With `true`, the log also records inputs and results.'),
    })
    .prefault({})
    .describe(
      'What the log of calls keeps. Whatever it says, async calls and calls with an idempotency key are kept ' +
        'for 7 days, and calls of unknown outcome until they are settled.',
    ),
  approvals: z
    .strictObject({
      expire_hours: z
        .number()
        .gt(0)
        .max(8760)
        .default(approvals.expire_hours)
        .describe('How long a call waits for approval.'),
      elicitation: z
        .boolean()
        .default(approvals.elicitation)
        .describe(
          "With `true`, the person at an MCP client may approve that client's own calls. This trusts every " +
            'MCP client to put the question to a person.',
        ),
    })
    .prefault({})
    .describe("How calls that need a person's approval are handled."),
  triggers: z
    .strictObject({
      role: text.optional().meta({
        description:
          'The role under which events and schedules run skills. `skills.ID.trigger_role` replaces it for ' +
          'one skill. With neither, triggers run nothing.',
        fix: 'Name one of the roles in this file.',
      }),
      max_deliveries: count
        .max(100)
        .default(triggers.max_deliveries)
        .describe(
          'How many times an event is delivered while the delivery fails with no effect. After that it ' +
            'becomes a dead letter.',
        ),
      retry_delay_ms: milliseconds
        .default(triggers.retry_delay_ms)
        .describe('The wait before the second delivery. Each later wait is four times as long, up to an hour.'),
    })
    .prefault({})
    .describe('How events and schedules run skills.'),
};
