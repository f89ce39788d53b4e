import * as z from 'zod';
import { count, milliseconds, text } from '../../config/yaml/fields.js';

export const skillId = z
  .string()
  .trim()
  .max(64)
  .regex(/^[a-z][a-z0-9_-]*$/, 'lowercase letters, digits, "-" and "_", starting with a letter');

/** How a skill's calls run. The order matters, as `commonSchema` says. */
export const runKeys = {
  timeout_ms: milliseconds
    .min(1)
    .default(30_000)
    .meta({
      description:
        'How long one attempt may take. For a script, this includes its calls but not a wait for a person. A ' +
        'shell that does not set it gets 120000.',
      fix: 'Give milliseconds, such as 30000.',
    }),
  latency_goal_ms: milliseconds
    .min(1)
    .optional()
    .meta({
      description:
        'The time within which the author expects 95% of calls to end. The health score compares real calls ' +
        'with it.',
      defaultInWords: 'a third of `timeout_ms`, or all of it for a shell',
      fix: 'Give milliseconds, such as 1000.',
    }),
  side_effect: z
    .boolean()
    .optional()
    .meta({
      description:
        '`false` promises that the skill changes nothing outside itself, which allows retries, a fallback and ' +
        'shared processes. A script with `false` can call only skills that change nothing and emit no events. ' +
        'A rule table never has side effects, and a workflow has them if a step does.',
      defaultInWords: '`true`, or `false` for an HTTP skill whose method only reads',
      fix: 'Write false only if the skill changes nothing outside itself.',
    }),
  retry_policy: z
    .strictObject({
      max_attempts: count.max(100).default(3).meta({
        description: 'The most attempts at one call. The first attempt counts, so 1 means no retry.',
        fix: 'The first attempt counts, so 1 means no retry.',
      }),
      initial_delay_ms: milliseconds.default(100).describe('The wait before the second attempt.'),
      backoff_factor: z
        .number()
        .min(1)
        .max(100)
        .default(2)
        .describe('Each later wait is this many times as long as the one before.'),
    })
    .prefault({})
    .describe('How a failed call is tried again. `skillyard check` warns of it on a skill with side effects.'),
  circuit_breaker: z
    .strictObject({
      error_rate: z.number().gt(0).max(1).default(0.6).meta({
        description: 'The breaker opens when this share of the calls in the window has failed.',
        fix: 'Give a share, such as 0.6 for 60%.',
      }),
      window_ms: milliseconds.min(1).default(10_000).describe('How far back failures are counted.'),
      min_calls: count.default(10).describe('The breaker stays closed until the window holds this many calls.'),
      open_ms: milliseconds.min(1).default(30_000).describe('How long the breaker stays open.'),
    })
    .prefault({})
    .describe('When too many calls fail, the breaker opens, and further calls get `CIRCUIT_OPEN` for a while.'),
  fallback_skill_id: skillId.optional().meta({
    description:
      'The skill that takes the same input when this one fails without effect. No fallback applies where ' +
      'either skill needs approval.',
    fix: 'Give the id of another skill.',
  }),
  network_policy: z
    .strictObject({
      allowed_hosts: z
        .array(text)
        .default([])
        .meta({
          description:
            'The hosts that the skill may reach, each as `name`, `name:port`, `*.name` or an address. The ' +
            'operator can replace the list in `skillyard.yaml`.',
          fix: 'Write a list such as [api.example.com].',
        }),
      timeout_ms: milliseconds.min(1).optional().meta({
        description: 'How long connecting may take, and how long a connection may stay silent.',
        defaultInWords: "the skill's `timeout_ms`",
      }),
    })
    .prefault({})
    .describe('The connections that the skill may make. Without it, the skill has no network.'),
  limits: z
    .strictObject({
      memory_mb: z
        .int()
        .min(16)
        .max(65_536)
        .default(128)
        .meta({
          description:
            'The size of the heap, in megabytes. Other memory of the process comes on top. A shell that does ' +
            'not set it gets 1024.',
          fix: 'Give megabytes, such as 256.',
        }),
      max_concurrent: count.optional().meta({
        description: 'The most calls that run at once. Further calls wait for their turn.',
        defaultInWords: 'no limit, or 16 for a shell',
      }),
      calls_per_minute: count.optional().meta({
        description: 'The most calls in a minute. Further calls get `RATE_LIMITED`.',
        defaultInWords: 'no limit',
      }),
      queue_timeout_ms: milliseconds.default(30_000).describe('How long a call may wait for its turn.'),
      calls_per_process: count.optional().meta({
        description: 'The most calls that run at once in one process. With a scratch folder it is always 1.',
        defaultInWords: '1 with side effects, or else 64',
      }),
    })
    .prefault({})
    .describe('How much memory the skill gets, and how many calls it takes.'),
  pool: skillId.optional().meta({
    description: 'In a cluster, only workers of this pool run the skill. A single machine ignores it.',
    fix: 'Name a pool of workers, such as gpu.',
  }),
  cache: z
    .enum(['caller', 'shared'])
    .default('caller')
    .describe('With `caller`, each caller has a `context.cache` of its own. `shared` gives all callers the same one.'),
  isolation: z
    .enum(['caller', 'shared'])
    .optional()
    .meta({
      description:
        'With `caller`, a process serves only one caller. `shared` lets callers share processes, which a shell ' +
        'refuses.',
      defaultInWords: '`caller`',
    }),
};
