import { expect, test } from 'vitest';
import { ADMIN_TOKEN, startServer } from '../support/cli.js';
import { makeProject, skill } from '../support/project.js';

const OBJECTS = 'module.exports = ({ length }) => Array.from({ length }, () => ({}));';
const PURE = { side_effect: false, input_schema: { type: 'object' }, retry_policy: { max_attempts: 1 } };

test('more large outputs than the heap holds all get their turn, and each gives its room back', {
  timeout: 120_000,
}, async () => {
  const dir = makeProject(
    skill('objects', OBJECTS, PURE),
    skill('refused', OBJECTS, { ...PURE, output_schema: { type: 'string' }, fallback_skill_id: 'objects' }),
    skill('nested', 'module.exports = async (input, { invoke }) => invoke("objects", input);', {
      ...PURE,
      dependencies: ['objects'],
    }),
  );
  const { url } = await startServer(dir, [], { env: { NODE_OPTIONS: '--max-old-space-size=256' } });
  const call = async (id) => {
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': 'application/json' };
    const body = JSON.stringify({ input: { length: 600_000 } });
    const response = await fetch(`${url}/v1/skills/${id}/call`, { method: 'POST', headers, body });
    const { output, error } = await response.json();
    return output?.length ?? error.code;
  };
  expect(await Promise.all([call('refused'), call('nested')])).toEqual(['INVALID_OUTPUT', 600_000]);
  expect(await Promise.all(Array.from({ length: 16 }, () => call('objects')))).toEqual(Array(16).fill(600_000));
});
