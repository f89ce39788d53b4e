import * as z from 'zod';
import { jsonObject, text } from '../../../../config/yaml/fields.js';
import type { Json } from '../../../../core/json.js';

const MAX_TEMPLATE_CHARS = 10_000;

const anyValue = z.unknown() as z.ZodType<Json>;
const shared = {
  field: text.optional().describe("The field of the skill's input, where it differs from the name."),
  description: text.optional().describe("For the help. The default is the schema's."),
};

const argument = z.strictObject({
  name: text.describe('"city" is positional, "text..." takes the rest of the line, and "--city" is named.'),
  ...shared,
  type: z
    .enum(['string', 'number', 'integer', 'boolean', 'array', 'object'])
    .optional()
    .describe('Needed only where the schema does not say.'),
  required: z.boolean().optional().describe('Makes people give a field that the schema leaves optional.'),
  default: anyValue.optional().describe('The value when none is typed.'),
  choices: z.array(anyValue).optional().describe('The only values that may be typed.'),
});

const flag = z.strictObject({
  name: text.describe('As "--verbose". It sets the field to true, and "--no-verbose" to false.'),
  ...shared,
  default: z.boolean().optional().describe('The value when neither is typed.'),
});

const keys = {
  name: text.describe('One word: letters, digits, "-" and "_".'),
  description: text.optional().describe("For the help. The default is the skill's."),
  skill_id: text.optional().describe('The skill to call, as id or id@range.'),
  args: z.array(argument).optional().describe('Each is a name, or a map with "name".'),
  flags: z.array(flag).optional().describe('Each is a name, or a map with "name".'),
  other_fields: z.boolean().optional().describe("With false, the skill's fields that are not listed cannot be typed."),
  input: jsonObject.optional().describe('Fixed values, which cannot be typed.'),
  reply: z
    .string()
    .min(1)
    .max(MAX_TEMPLATE_CHARS)
    .optional()
    .describe('The reply, in quotes, with {{field}} for a field of the output.'),
};

const IN_PLACE = 'In place of "skill_id".';
const subcommand = z.strictObject({
  ...keys,
  subcommands: z.array(z.strictObject(keys)).optional().describe(IN_PLACE),
});
const command = z.strictObject({ ...keys, subcommands: z.array(subcommand).optional().describe(IN_PLACE) });

export const commandsSchema = z.strictObject({ commands: z.array(command).default([]) });

export type WrittenArgument = z.infer<typeof argument>;
export type WrittenCommand = z.infer<z.ZodObject<typeof keys>> & { subcommands?: WrittenCommand[] | undefined };
