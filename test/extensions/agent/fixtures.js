import { text as readText } from 'node:stream/consumers';
import { startMock } from '../../support/mock-server.js';
import { ECHO, skill } from '../../support/project.js';

const fields = (properties, required = []) => ({ type: 'object', properties, required });

export const ROLES = 'roles: { reader: { allow: [weather] } }\n';

/** A project's skills. `pay` tells `bank` its amount, after `delay` milliseconds. */
export async function startSkills() {
  const paid = [];
  const bank = await startMock((request, response) => {
    paid.push(Number(request.url.slice(1)));
    response.end();
  });
  const pay = `module.exports = async ({ amount, delay = 0 }) => {
    await new Promise((resolve) => setTimeout(resolve, delay));
    await fetch('${bank.url}/' + amount);
    return { paid: amount };
  };`;
  const files = {
    ...skill(
      'weather',
      'module.exports = (input, context) => (context.progress(1, 2), { input, by: context.userId });',
      {
        description: 'Gives the weather forecast for a city.',
        side_effect: false,
        tags: ['travel'],
        input_schema: fields({ city: { type: 'string' }, $days: { type: 'integer' } }, ['city']),
        examples: [{ input: { city: 'Oslo' } }],
      },
    ),
    ...skill('pay', pay, {
      description: 'Pays an amount of money.',
      tags: ['finance'],
      group: 'money',
      network_policy: { allowed_hosts: [bank.host] },
      input_schema: fields({ amount: { type: 'integer' }, delay: { type: 'integer', default: 0 } }, ['amount']),
    }),
    ...skill('echo', ECHO, { side_effect: false }),
  };
  return { files, paid };
}

export const toolCall = (name, input, id = `id-${name}`) => ({
  id,
  type: 'function',
  function: { name, arguments: typeof input === 'string' ? input : JSON.stringify(input) },
});

export const calling = (...calls) => ({ role: 'assistant', content: null, tool_calls: calls });
export const saying = (content) => ({ role: 'assistant', content });

/** An endpoint that answers each request with the next entry of its script: a message, or a function that may make one. */
export async function startModel() {
  const model = {
    script: [],
    requests: [],
    play(...script) {
      Object.assign(model, { script, requests: [] });
    },
  };
  const { url } = await startMock(async (request, response) => {
    const body = JSON.parse(await readText(request));
    model.requests.push({ ...body, path: request.url, authorization: request.headers.authorization });
    const next = model.script.shift() ?? saying('The script has ended.');
    const message = typeof next === 'function' ? next(response, body) : next;
    if (message?.role) response.end(JSON.stringify({ choices: [{ message }] }));
  });
  return Object.assign(model, { url: `${url}/v1` });
}
