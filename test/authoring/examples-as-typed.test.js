import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { makeProject } from '../support/project.js';

const POST = `id: post
description: Posts a version.
input_schema: { properties: { v: { type: string } } }
output_schema: { type: object, properties: { v: { type: string } } }
network_policy: { allowed_hosts: [a.example] }
http: { method: POST, url: "https://a.example/x", query: { api: 1.10, id: 1917043659912705297 }, json: "\${input}" }
`;
const FLOW = `id: flow
description: Posts a fixed version.
steps: [{ id: a, skill: post, input: { v: 3.10 } }]
examples:
  - input: {}
    http: [{ url: "https://a.example/x?api=1.10&id=1917043659912705297", json: { v: a } }]
    output: { v: a }
  - input: {}
    dependencies: [{ skill: post, input: { v: "3.10" }, output: { v: a } }]
    output: { v: a }
  - input: {}
    dependencies: [{ skill: post, input: { v: 3.10 }, output: { v: 2.50 } }]
    output: { v: "2.50" }
`;

test('under test, a skill and its canned answers keep text that YAML reads as a number', async () => {
  const dir = makeProject({ 'skills/post/skill.yaml': POST, 'skills/flow/skill.yaml': FLOW });
  const { status, stdout, stderr } = await runCli(dir, ['test', 'flow']);
  expect(status, stdout + stderr).toBe(0);
  expect(stdout.match(/ok +example/g)).toHaveLength(3);
});
