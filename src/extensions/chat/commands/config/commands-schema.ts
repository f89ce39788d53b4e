import * as z from 'zod';
import { jsonObject, text } from '../../../../config/yaml/fields.js';
import type { Json } from '../../../../core/json.js';

const MAX_TEMPLATE_CHARS = 10_000;

/** These descriptions also serve as the fix that a message about the key offers. */
const note = (description: string): z.GlobalMeta => ({ description, fix: description });

const anyValue = z.unknown() as z.ZodType<Json>;
const shared = {
  field: text.optional().meta(note("The field of the skill's input, where it differs from the name.")),
  description: text.optional().meta(note("For the help. The default is the schema's.")),
};

const argument = z.strictObject({
  name: text.meta(note('"city" is positional, "text..." takes the rest of the line, and "--city" is named.')),
  ...shared,
  type: z
    .enum(['string', 'number', 'integer', 'boolean', 'array', 'object'])
    .optional()
    .meta(note('Needed only where the schema does not say.')),
  required: z.boolean().optional().meta(note('Makes people give a field that the schema leaves optional.')),
  default: anyValue.optional().meta(note('The value when none is typed.')),
  choices: z.array(anyValue).optional().meta(note('The only values that may be typed.')),
});

const flag = z.strictObject({
  name: text.meta(note('As "--verbose". It sets the field to true, and "--no-verbose" to false.')),
  ...shared,
  default: z.boolean().optional().meta(note('The value when neither is typed.')),
});

const keys = {
  name: text.meta(note('One word: letters, digits, "-" and "_".')),
  description: text.optional().meta(note("For the help. The default is the skill's.")),
  skill_id: text.optional().meta(note('The skill to call, as id or id@range.')),
  args: z.array(argument).optional().meta(note('Each is a name, or a map with "name".')),
  flags: z.array(flag).optional().meta(note('Each is a name, or a map with "name".')),
  other_fields: z
    .boolean()
    .optional()
    .meta(note("With false, the skill's fields that are not listed cannot be typed.")),
  input: jsonObject.optional().meta(note('Fixed values, which cannot be typed.')),
  reply: z
    .string()
    .min(1)
    .max(MAX_TEMPLATE_CHARS)
    .optional()
    .meta(note('The reply, in quotes, with {{field}} for a field of the output.')),
};

const IN_PLACE = 'In place of "skill_id".';
const subcommand = z.strictObject({
  ...keys,
  subcommands: z.array(z.strictObject(keys)).optional().meta(note(IN_PLACE)),
});
const command = z.strictObject({ ...keys, subcommands: z.array(subcommand).optional().meta(note(IN_PLACE)) });

export const commandsSchema = z.strictObject({ commands: z.array(command).default([]) });

export type WrittenArgument = z.infer<typeof argument>;
export type WrittenCommand = z.infer<z.ZodObject<typeof keys>> & { subcommands?: WrittenCommand[] | undefined };
