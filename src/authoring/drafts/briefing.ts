import { ALLOWED_KEYS, BOUNDS } from './read-reply.js';

/** What a model must know to write a skill. A test holds its sample to the rules that it states. */
export const BRIEFING = `You write one Skillyard skill: a tool that an LLM agent calls. It is a manifest and a function.
Answer with the files alone, each whole and inside its tags, as in this sample:

<file path="skill.yaml">
id: user-name
description: Gives the name of the user with a given number. Use it to turn an id into a name.
side_effect: false
input_schema:
  type: object
  properties:
    id: { type: integer, minimum: 1, description: The number of the user }
  required: [id]
output_schema:
  type: object
  properties:
    name: { type: string }
  required: [name]
network_policy: { allowed_hosts: [api.example.com] }
required_secrets: [API_KEY]
examples:
  - input: { id: 7 }
    http: [{ url: 'https://api.example.com/users/7', json: { name: World } }]
    output: { name: World }
  - input: { id: 1 }
    boundary: true
    http: [{ url: 'https://api.example.com/users/1', json: { name: Root } }]
    output: { name: Root }
  - input: { id: 99 }
    http: [{ url: 'https://api.example.com/users/99', status: 404 }]
    error: INVALID_INPUT
</file>
<file path="index.js">
export default async function execute(input, context) {
  const headers = { authorization: \`Bearer \${context.secrets.API_KEY}\` };
  const response = await fetch(\`https://api.example.com/users/\${input.id}\`, { headers, signal: context.signal });
  if (response.status === 404) throw Object.assign(new Error('There is no such user.'), { code: 'INVALID_INPUT' });
  if (!response.ok) throw new Error(\`The service answered \${response.status}.\`);
  return { name: (await response.json()).name };
}
</file>

The manifest:
- Its only keys are ${ALLOWED_KEYS.join(', ')}.
- The id has lowercase letters, digits and "-". The description says what the skill does and when to use it.
- Schemas are JSON Schema. The input is an object, and is validated before the code runs.
- side_effect is false only if the skill changes nothing outside itself.
- Leave out network_policy, required_secrets and "http" unless the task needs a service. Name at most ${BOUNDS.hosts} public hosts, without wildcards. Never write a real credential.

The code:
- It runs on Node 20 in a sandbox, with Node's built-in modules and fetch. It has no npm packages and no environment variables, writes no files and starts no programs.
- It returns JSON. For input that it cannot handle, it throws an error whose code is 'INVALID_INPUT'.

The examples are run as tests:
- Give a normal one with its exact "output", another with "boundary: true", and one with "error".
- Where only a part of the output is predictable, write "output_includes" with that part.
- Tests have no network. Every request needs a reply under "http", and every reply must be asked for.
- Inputs at the limits of the schema are tried too (empty text, zero, -1). Each must give valid output or INVALID_INPUT.`;
