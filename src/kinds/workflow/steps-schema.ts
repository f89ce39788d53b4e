import * as z from 'zod';
import { count, jsonObject, milliseconds, text } from '../../config/yaml/fields.js';
import { MAX_CONCURRENCY, type StepKey } from './check/read-step.js';
import { MAX_STEPS } from './check/read-workflow.js';

const action = {
  skill: text.describe('The skill to call, as `id` or `id@range`.'),
  input: z
    .union([text, jsonObject])
    .optional()
    .describe('The input of the call, as a map of fields or as one expression that gives an object.'),
};

const step = z.object({
  id: text
    .max(64)
    .describe('Names the step, whose output is then `steps.ID`. It has letters, digits and `_`, with no digit first.'),
  ...action,
  if: z
    .union([z.boolean(), text])
    .optional()
    .describe(
      'An expression. Where it gives `false`, `null` or something empty, the step is skipped and its output is null.',
    ),
  for_each: z
    .union([text, z.array(z.unknown())])
    .optional()
    .describe(
      'Calls the skill once for each item of a list, or of an expression that gives one, where null counts as empty. ' +
        "The step's output is the list of outputs.",
    ),
  concurrency: count.max(MAX_CONCURRENCY).optional().meta({
    description: 'How many items of `for_each` are worked on at once.',
    defaultInWords: '8, or 1 for a skill with side effects',
  }),
  after: z
    .union([text, z.array(text)])
    .optional()
    .describe('The ids of steps to wait for, beyond those that this step refers to.'),
  parallel: z
    .boolean()
    .default(false)
    .describe(
      'Steps with side effects keep their written order, and a step without them keeps its place between them. `true` lets this step, of either kind, start without waiting for that order.',
    ),
  optional: z
    .boolean()
    .default(false)
    .describe('With `true`, the run goes on if the step fails. Under `for_each`, this holds for each item.'),
  timeout_ms: milliseconds
    .min(1)
    .optional()
    .describe(
      'How long one call may take, with its waiting and retries. For a skill with side effects, it limits only the ' +
        'wait to begin.',
    ),
  compensate: z.object(action).optional().describe('The call that undoes this step if the run fails.'),
} satisfies Record<StepKey, z.ZodType>);

/** For editors and the reference. `readWorkflow` does the checking, since it also reads expressions. */
export const workflowKeys = {
  steps: z
    .array(step)
    .min(1)
    .max(MAX_STEPS)
    .describe(
      "Makes the skill a workflow, which calls other skills in these steps. The workflow's dependencies and side " +
        'effects follow from them.',
    ),
  output: z.unknown().meta({
    description: "What a workflow returns. It may hold expressions that pick from the steps' outputs.",
    defaultInWords: 'the output of the last written step',
  }),
};
