import { stringify } from 'yaml';
import type { JsonObject } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import type { SkillFiles } from './add-skills.js';

export type Template = 'ts' | 'js' | 'python' | 'workflow' | 'http' | 'script' | 'shell';

const LONGEST_ID = 64;

/** The skill, and after it any that it needs. Each description holds its id, so that no two start out alike. */
export function skillFromTemplate(template: Template, id: string, description?: string): SkillFiles[] {
  const head = (standIn: string): string =>
    stringify({ id, description: description?.trim() || `${standIn} (${id}).` }, { lineWidth: 0 });
  if (template === 'http') return [{ [MANIFEST]: head('Looks up a user') + HTTP }];
  if (template === 'script') return [{ [MANIFEST]: head(SCRIPT_PURPOSE) + SCRIPT }];
  if (template === 'shell') return [{ [MANIFEST]: head(SHELL_PURPOSE) + SHELL }];
  if (template !== 'workflow') return [{ [MANIFEST]: head(STAND_INS[template]) + GREETING, ...CODE[template] }];
  const step = `${id.slice(0, LONGEST_ID - '-step'.length)}-step`;
  return [{ [MANIFEST]: head('Welcomes several guests') + workflowOver(step) }, ...skillFromTemplate('ts', step)];
}

/** For code that is only known by an example, or not even by that. */
export function testFileFor(example: JsonObject | undefined): SkillFiles {
  const test = example
    ? `test('gives the documented result', async () => {
  const output = await execute(${JSON.stringify(example.input)}, createMockSkillContext());
  assert.deepEqual(output, ${JSON.stringify(example.output)});
});`
    : "test.todo('call execute(input, createMockSkillContext()), and assert on its result');";
  return { 'test.js': `${TEST_IMPORTS}\n${test}\n` };
}

const STAND_INS = { ts: 'Greets a person', js: 'Salutes a visitor', python: 'Hails a newcomer' };

const TEST_IMPORTS = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createMockSkillContext } from 'skillyard/testing';
import execute from './index.js';
`;

const TEST = `${TEST_IMPORTS}
test('uses the salutation that the operator set', async () => {
  const context = createMockSkillContext({ config: { salutation: 'Welcome' } });
  assert.deepEqual(await execute({ name: 'World' }, context), { greeting: 'Welcome, World!' });
});
`;

const GREETING = `# What a model reads to choose this skill is its description. Say what it does and when to use it.
side_effect: false # true if it changes anything outside itself: it is then never retried blindly
input_schema:
  type: object
  properties:
    name: { type: string, minLength: 1, maxLength: 100, description: Who to greet }
  required: [name]
output_schema:
  type: object
  properties:
    greeting: { type: string }
  required: [greeting]
config_schema:
  salutation: { type: string, default: Hello, description: The word before the name }
# The sandbox allows no network and gives no secrets, unless they are asked for here:
# network_policy: { allowed_hosts: [api.example.com] }
# required_secrets: [API_KEY]
examples:
  - input: { name: World }
    output: { greeting: 'Hello, World!' }
  - input: { name: A }
    output: { greeting: 'Hello, A!' }
  - input: { name: ' ' }
    error: INVALID_INPUT
`;

const BODY = `  const name = input.name.trim();
  if (name === '') throw Object.assign(new Error('Give a name that is not blank.'), { code: 'INVALID_INPUT' });
  context.logger.info('greeting %s', name);
  return { greeting: \`\${context.config.salutation}, \${name}!\` };
}
`;

const CODE = {
  ts: {
    'index.ts': `import type { Context, Input, Output } from './.skill.js';

export default async function execute(input: Input, context: Context): Promise<Output> {
${BODY}`,
    'test.js': TEST,
  },
  js: {
    'index.js': `/** @type {import('./.skill.js').Execute} */
export default async function execute(input, context) {
${BODY}`,
    'test.js': TEST,
  },
  python: {
    'main.py': `class InvalidInput(Exception):
    code = "INVALID_INPUT"


def execute(input, context):
    name = input["name"].strip()
    if not name:
        raise InvalidInput("Give a name that is not blank.")
    context.logger.info("greeting %s", name)
    return {"greeting": f"{context.config['salutation']}, {name}!"}
`,
    'test_main.py': `# Run this with "python3 -m unittest" in this folder. "skillyard test" runs the examples in skill.yaml.
import unittest
from unittest.mock import Mock

from main import execute


class GreetingTest(unittest.TestCase):
    def test_uses_the_salutation_that_the_operator_set(self):
        context = Mock(config={"salutation": "Welcome"})
        self.assertEqual(execute({"name": "World"}, context), {"greeting": "Welcome, World!"})
`,
  },
};

const SHELL_PURPOSE = 'Runs the scripts and commands that skills describe, in a workspace whose files last';

const SHELL = `shell:
  skills: ['*'] # whose files a command may use, by rules as in roles
  pip: [] # Python packages that are ready offline, such as [pypdf, openpyxl, pillow]
  npm: []
# Commands reach no host unless it is listed. These let them run "pip install", "uv" and "npm install":
# network_policy: { allowed_hosts: [pypi.org, files.pythonhosted.org, registry.npmjs.org] }
examples:
  - input: { command: echo hello }
    output: { exit_code: 0, stdout: "hello\\n", stderr: '', files: [] }
`;

const HTTP = `input_schema:
  type: object
  properties:
    id: { type: integer, minimum: 1, description: The user's number }
  required: [id]
output_schema:
  type: object
  properties:
    name: { type: string }
  required: [name]
# api.example.com is a stand-in. Name your own host here, under http and in the examples.
network_policy: { allowed_hosts: [api.example.com] }
# required_secrets: [API_KEY]
http:
  method: GET
  url: https://api.example.com/users/\${input.id}
  # headers: { Authorization: 'Bearer \${secrets.API_KEY}' }
  output:
    name: \${body.name}
# "skillyard test" answers with these replies, and reaches no network.
examples:
  - input: { id: 7 }
    http: [{ url: 'https://api.example.com/users/*', json: { id: 7, name: World } }]
    output: { name: World }
  - input: { id: 1 }
    http: [{ url: 'https://api.example.com/users/1', json: { id: 1, name: Root } }]
    output: { name: Root }
  - input: { id: 99 }
    http: [{ url: 'https://api.example.com/users/99', status: 404 }]
    error: INVALID_INPUT
`;

const SCRIPT_PURPOSE =
  "Runs one TypeScript script that calls many skills, as in await skills['some-id'](input). Use it to chain calls, or to filter and join large results, since only what it returns comes back";

const SCRIPT = `script:
  skills: ['*'] # ids, patterns, tag:NAME or group:NAME. The caller's own roles apply as well
side_effect: true # with false, a script can call only skills that have no side effects
timeout_ms: 60000
examples:
  - input: { code: 'return 1 + 1' }
    output: { result: 2, logs: [], calls: [] }
  - input: { code: 'console.log("hello")' }
    output: { result: null, logs: [hello], calls: [] }
  - input: { code: 'return (' }
    error: INVALID_INPUT
`;

function workflowOver(step: string): string {
  return `input_schema:
  type: object
  properties:
    names:
      type: array
      items: { type: string, minLength: 1, maxLength: 100 }
      maxItems: 20
      description: Who has come
  required: [names]
output_schema:
  type: object
  properties:
    greetings: { type: array, items: { type: string } }
  required: [greetings]
steps:
  - id: greet
    skill: ${step}
    for_each: \${input.names}
    input: { name: '\${item}' }
output:
  greetings: \${steps.greet[*].greeting}
examples:
  - input: { names: [World, Team] }
    output: { greetings: ['Hello, World!', 'Hello, Team!'] }
  - input: { names: [] }
    output: { greetings: [] }
  - input: {}
    error: INVALID_INPUT
`;
}
