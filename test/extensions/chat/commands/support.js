import { formatProblem } from '../../../../src/core/problem.js';
import { checkCommands } from '../../../../src/extensions/chat/commands/config/check-commands.js';
import { fitCommand } from '../../../../src/extensions/chat/commands/config/fit-command.js';

const text = { type: 'string' };

export const SCHEMAS = {
  convert: {
    input_schema: {
      type: 'object',
      required: ['from', 'to', 'amount'],
      properties: { from: { ...text, description: 'What you have' }, to: text, amount: { type: 'number', default: 1 } },
    },
    output_schema: {
      type: 'object',
      properties: {
        from: text,
        to: text,
        amount: { type: 'number' },
        history: { type: 'array', items: { type: 'object', properties: { day: text } } },
      },
    },
  },
  forecast: {
    input_schema: {
      type: 'object',
      required: ['city'],
      properties: {
        city: text,
        unit: { enum: ['celsius', 'fahrenheit', 'kelvin'] },
        verbose: { type: 'boolean' },
        days: { type: 'array', items: { type: 'integer' } },
        filter: { type: 'object' },
        https: text,
        zip_code: text,
      },
    },
  },
  issue: {
    input_schema: {
      type: 'object',
      required: ['project', 'summary'],
      properties: { project: text, summary: text, urgent: { type: 'boolean' }, owner: text },
    },
  },
  anything: { input_schema: { type: 'object' } },
};

export const CONFIG = `commands:
  - { name: rate, skill_id: convert, args: [from, to], reply: "{{amount}} {{from}} in {{to}}" }
  - name: weather
    description: The forecast for a city
    skill_id: forecast
    args:
      - { name: --city, type: string, required: true, description: City name }
      - { name: --unit, default: celsius, choices: [celsius, fahrenheit] }
    flags: [{ name: --verbose }]
  - name: jira
    description: Issues
    subcommands:
      - { name: create, skill_id: issue }
      - { name: bug, skill_id: issue, args: [summary...], input: { project: OPS } }
      - { name: mine, skill_id: issue, args: [project, { name: title, field: summary }], other_fields: false }
  - { name: any, skill_id: anything }
  - { name: count, skill_id: anything, args: [{ name: n, type: integer }] }
`;

/** Reads a file's text against `SCHEMAS`, with no project. */
export function load(config) {
  const { content, problems } = checkCommands('cli-config.yaml', Buffer.from(config));
  const fits = (content?.definitions ?? []).map((definition) => {
    const manifest = { description: 'Does it. And more.', ...SCHEMAS[definition.skill] };
    return fitCommand(definition, { id: definition.skill, manifest });
  });
  return {
    menu: { commands: fits.map(({ command }) => command), groups: content?.groups ?? new Map() },
    problems: [...problems, ...fits.flatMap((fit) => fit.problems)].map(formatProblem),
  };
}
