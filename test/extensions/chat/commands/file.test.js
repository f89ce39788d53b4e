import { expect, test } from 'vitest';
import { interpretLine } from '../../../../src/extensions/chat/commands/interpret.js';
import { CONFIG, load } from './support.js';

const command = (...keys) => `commands:\n  - name: go\n${keys.map((key) => `    ${key}\n`).join('')}`;

test.each([
  [command('skill: convert'), ':3: Unknown key "commands[0].skill". Did you mean "skill_id"?'],
  [command('description: x'), ':2: "go" calls no skill.'],
  [
    command('skill_id: convert', 'args: [form, to]'),
    ':4: The skill "convert" has no field "form". Did you mean "from"?',
  ],
  [command('skill_id: convert', 'args: [from, from]'), ':4: "from" is given twice'],
  [command('skill_id: convert', 'args: [amount, from]'), ':4: "from" is required, but stands after the optional'],
  [command('skill_id: convert', 'args: [from..., to]'), ':4: "from" takes the rest of the line'],
  [command('skill_id: convert', 'args: [from]', 'other_fields: false'), ':2: The skill requires "to"'],
  [command('skill_id: convert', 'args: [{ name: to, required: false }]'), ':4: The skill requires "to"'],
  [command('skill_id: convert', 'flags: [--amount]'), ':4: "amount" is of type boolean here, but number'],
  [command('skill_id: convert', 'input: { amount: many }'), ':4: "amount" cannot be "many"'],
  [command('skill_id: convert', 'args: [{ name: --amount, choices: [5] }]'), ':4: The default of "amount", 1,'],
  [command('skill_id: forecast', 'args:', '- name: --unit', '  choices: [c]'), ':6: "unit" cannot be "c"'],
  [command('skill_id: convert', 'reply: "{{amuont}}"'), ':4: The reply uses {{amuont}}'],
  [command('skill_id: convert', 'reply: "{{#history}}{{dya}}{{/history}}"'), 'Did you mean "day"?'],
  [command('skill_id: convert', 'reply: "{{history.day}}"'), ':4: The reply uses {{history.day}}'],
  [command('skill_id: convert', 'reply: "{{#history}}"'), ':4: In the reply, a section lacks'],
  [command('skill_id: convert', 'reply: "{{to}"'), ':4: In the reply, a "{{" has no'],
  [command('skill_id: convert', 'reply: {{to}} it is'), 'put it in quotes'],
  [command('skill_id: convert', 'subcommands: [{ name: a, skill_id: convert }]'), ':3: "go" has subcommands and'],
  [command('skill_id: anything', 'flags: [--json]'), ':4: At a terminal, --json is'],
  [`${command('skill_id: convert')}  - { name: Go, skill_id: convert }`, ':4: There are two commands "go"'],
  ['commands: [{ name: status, skill_id: convert }]', ':1: "status" is a command of Skillyard'],
  ['commands: [{ name: list, skill_id: convert }]', ':1: "skillyard list" is built in'],
  ['commands: [{ name: "$(x)", skill_id: convert }]', 'cannot name a command'],
])('%j', (config, message) => {
  expect(load(config).problems[0]).toContain(message);
});

test('a file as Windows saves it gives the same commands', () => {
  expect(load(`\ufeff${CONFIG.replaceAll('\n', '\r\n')}`)).toEqual(load(CONFIG));
});

test('a reply may reach into lists and outer fields', () => {
  const reply = 'reply: "{{history[0].day}} {{history.length}} {{#history}}{{day}} {{to}}{{/history}}"';
  expect(load(command('skill_id: convert', reply)).problems).toEqual([]);
});

test('a default for a text field keeps the digits that were written', () => {
  const { menu } = load(command('skill_id: forecast', 'args: [city, { name: zip_code, default: 0150 }]'));
  expect(interpretLine(menu, 'go Oslo', '/').input).toEqual({ city: 'Oslo', zip_code: '0150' });
});
