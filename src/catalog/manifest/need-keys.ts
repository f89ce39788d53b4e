import * as z from 'zod';
import { jsonObject, text } from '../../config/yaml/fields.js';

const eventName = z
  .string()
  .trim()
  .max(100)
  .regex(/^\p{L}[\p{L}\p{N}_.:/-]*$/u, 'letters, digits and "._-:/", starting with a letter');

const secretName = z
  .string()
  .trim()
  .max(128)
  .regex(/^[A-Za-z_]\w*$/, 'letters, digits and "_", not starting with a digit');

const packageName = z
  .string()
  .trim()
  .regex(/^(@\w[\w.-]*\/)?\w[\w.-]*$/, "an npm package's name");

const programName = z
  .string()
  .trim()
  .max(100)
  .regex(/^\w[\w.+@-]*$/, "a program's name, with no folder or arguments");

const trigger = z.strictObject({
  event: eventName.optional().meta({
    description: 'The name of the event that starts the skill. A trigger has either `event` or `cron`.',
    fix: 'Name an event as in "order.placed". For a schedule, write "- cron: ...".',
  }),
  cron: text.optional().meta({
    description:
      'The schedule that starts the skill. It has five fields, or six with the seconds first, or is a name ' +
      "such as `'@daily'`.",
    fix: 'Write a schedule in quotes, such as "0 9 * * 1-5".',
  }),
  timezone: text.optional().meta({
    description: 'The time zone of the schedule, such as `Europe/Berlin`.',
    defaultInWords: 'UTC',
    fix: 'Name a zone such as Europe/Paris.',
  }),
  input: jsonObject.optional().meta({
    description: 'The input of each scheduled call.',
    defaultInWords: '`{}`',
    fix: 'Give the input of the scheduled call.',
  }),
});

/** What a skill asks of the project and the machine. The order matters, as `commonSchema` says. */
export const needKeys = {
  config_schema: z
    .record(z.string(), jsonObject.meta({ fix: 'Give each setting a schema, such as { type: string }.' }))
    .default({})
    .describe(
      "A JSON Schema for each of the skill's settings, by name. The operator gives the values under " +
        '`skills.ID.config` in `skillyard.yaml`.',
    ),
  auth_required: z.boolean().default(false).describe('With `true`, anonymous callers are refused.'),
  approval_required: z.boolean().default(false).describe('With `true`, each call waits until a person approves it.'),
  required_secrets: z
    .array(secretName.meta({ fix: 'Give only the name, such as API_KEY. "skillyard secret set" stores the value.' }))
    .default([])
    .meta({
      description:
        'The names of the secrets that the skill needs, made of letters, digits and `_`. The operator stores ' +
        'each value and grants it to the skill.',
      fix: 'Write a list of names, such as [API_KEY].',
    }),
  dependencies: z
    .array(text.meta({ fix: 'Name a skill as id or id@range.' }))
    .default([])
    .meta({
      description:
        'The skills that its code may invoke, each as `id` or `id@range`. npm packages belong in ' + '`package.json`.',
      fix: 'Write a list of skills, such as [geocode, weather@^1]. npm packages belong in package.json.',
    }),
  emits: z
    .array(eventName.meta({ fix: 'Name an event as in "order.placed".' }))
    .default([])
    .meta({
      description:
        'The events that its code may emit. A name starts with a letter, and has up to 100 letters, digits and ' +
        '`._-:/`.',
      fix: 'Write a list such as [order.placed].',
    }),
  triggers: z
    .array(trigger.meta({ fix: 'Write "- event: NAME" or "- cron: SCHEDULE".' }))
    .default([])
    .meta({
      description: 'The events and schedules that start the skill.',
      fix: 'Write a list of "- event: NAME" or "- cron: SCHEDULE".',
    }),
  filesystem: z
    .strictObject({
      scratch: z
        .boolean()
        .default(false)
        .describe('With `true`, the skill gets a private temporary folder, which lasts as long as its process.'),
      data: z
        .boolean()
        .optional()
        .meta({
          description:
            'With `true`, the skill gets a folder for each caller that lasts across calls, restarts and ' + 'versions.',
          defaultInWords: '`false`',
          fix: 'Write true for a folder that lasts across calls and restarts.',
        }),
      folders: z
        .record(
          z.string(),
          z.enum(['read', 'write']).meta({ fix: 'Write read or write. The path goes in skillyard.yaml.' }),
        )
        .optional()
        .meta({
          description:
            'Folders of the machine that the skill needs, each by a name, to `read` or to `write`. The ' +
            'operator gives the paths under `skills.ID.folders` in `skillyard.yaml`.',
          fix: 'Name each folder, as in { docs: read, reports: write }.',
        }),
    })
    .prefault({})
    .meta({
      description: 'The folders that the skill may use, beyond its own read-only files.',
      fix: 'Write { scratch: true } for a temporary folder, or { data: true } for one that lasts.',
    }),
  programs: z
    .array(
      programName.meta({ fix: 'Write only the name, such as git. The operator names folders in programs.places.' }),
    )
    .max(100)
    .optional()
    .meta({
      description:
        "The machine's programs that the skill needs, such as `git`. A skill that names any may start " +
        'programs, and has a scratch folder.',
      fix: 'Write a list of names, such as [git, ffmpeg].',
    }),
  install_scripts: z
    .array(
      packageName.meta({ fix: 'Write only the name, such as better-sqlite3. Its version belongs in package.json.' }),
    )
    .max(100)
    .optional()
    .meta({
      description:
        'The npm dependencies, direct or not, whose install scripts are run. They run in the sandbox. An empty ' +
        'list ends the warning about scripts that are not run.',
      fix: 'Write a list of npm packages, such as [better-sqlite3].',
    }),
};
