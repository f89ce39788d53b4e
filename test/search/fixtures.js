import { json } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { startMock } from '../support/mock-server.js';
import { ECHO, skill } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';

export function described(id, description, manifest = {}) {
  return skill(id, ECHO, { description, ...manifest });
}

export function settings(values) {
  return { 'skillyard.yaml': stringify(values) };
}

export async function idsFound(runtime, text, options, caller = OPERATOR) {
  return (await runtime.search.find(caller, text, options)).map(({ id }) => id);
}

export const SKILLS = {
  ...described('forecast', 'Gives the weather expected in a city over the next days.', {
    side_effect: false,
    tags: ['outdoors'],
    examples: [{ input: {}, request: 'Should I pack an umbrella?' }],
  }),
  ...described('exchange', 'Converts money between currencies.', {
    group: 'Finance',
    examples: [{ input: {}, request: 'Convert my money to yuan' }],
  }),
  ...described('breaker-state', '查询熔断器的当前状态。'),
};

const TOPICS = [/weather|drizzle/i, /money|cash/i];

/** An embeddings endpoint that knows two topics. `state` holds what it was sent, and changes how it answers. */
export async function startEmbedder() {
  const state = { texts: [], status: 200, padding: 0, hangs: false, authorization: undefined };
  const { url } = await startMock(async (request, response) => {
    const { input } = await json(request);
    state.texts.push(...input);
    state.authorization = request.headers.authorization;
    if (state.hangs) return;
    const data = input.map((text, index) => ({
      index,
      embedding: [...TOPICS.map((topic) => (topic.test(text) ? 3 : 0)), 1, ...Array(state.padding).fill(0)],
    }));
    response.statusCode = request.url === '/v1/embeddings' ? state.status : 404;
    if (state.status === 307) response.setHeader('location', '/elsewhere');
    response.end(JSON.stringify({ data: data.reverse() }));
  });
  return { state, embedder: { model: 'topics', base_url: `${url}/v1/`, api_key: 'key-of-the-test' } };
}

/** A chat endpoint. `answer` turns a request's body into the assistant's message. */
export async function startChat(answer) {
  const bodies = [];
  const { url } = await startMock(async (request, response) => {
    const body = await json(request);
    bodies.push(body);
    const message = { role: 'assistant', content: null, ...answer(body) };
    const finish_reason = message.tool_calls ? 'tool_calls' : 'stop';
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason }] }));
  });
  return { bodies, llm: { base_url: `${url}/v1`, model: 'scripted' } };
}
