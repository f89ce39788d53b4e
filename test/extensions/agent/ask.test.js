import { expect, test } from 'vitest';
import { Llm } from '../../../src/extensions/agent/llm.js';
import { ECHO, skill } from '../../support/project.js';
import { startYard } from '../../support/yard.js';
import { calling, ROLES, saying, startModel, startSkills, toolCall } from './fixtures.js';

async function open(settings = '', ...more) {
  const [{ files, paid }, model] = [await startSkills(), await startModel()];
  const yaml = `${ROLES}llm: { base_url: '${model.url}', model: m, max_attempts: 1, ${settings} }`;
  return { ...(await startYard(files, { 'skillyard.yaml': yaml }, ...more)), paid, model };
}

const offered = (request) => request.tools.map((tool) => tool.function.name);
const told = (request) => request.messages.at(-1).content;

test('errors go back to the model, which corrects itself and answers', async () => {
  const { yard, model } = await open('result_chars: 200');
  const events = [];
  model.play(
    { ...calling(toolCall('weather', '{"city": "Os')), reasoning_content: 'Thinking.' },
    calling({ function: { name: 'weather', arguments: { city: 'Oslo', $days: '2' } } }),
    saying(' Sunny. '),
  );
  expect(await yard.ask('the weather in Oslo', { onEvent: ({ type }) => events.push(type) })).toMatchObject({
    status: 'answered',
    answer: 'Sunny.',
    steps: 3,
    calls: [{ skill: 'weather', input: { city: 'Oslo', $days: 2 }, result: { output: { by: 'local' } } }],
  });
  expect(events.join(' ')).toBe('shortlist step refused step call progress result step');
  expect(offered(model.requests[0])).toEqual(['weather', 'echo', 'pay']);
  expect(told(model.requests[1])).toMatch(/^INVALID_INPUT/);
  const [, , broken, , second, result] = model.requests[2].messages;
  expect(broken).toMatchObject({ reasoning_content: 'Thinking.', tool_calls: [{ function: { arguments: '{}' } }] });
  expect(result.tool_call_id).toBe(second.tool_calls[0].id);

  model.play(...Array(3).fill(calling(toolCall('echo', {}))));
  expect(await yard.ask('echo', { maxSteps: 2 })).toMatchObject({ status: 'step_limit', steps: 2, calls: [{}, {}] });

  model.play(calling(toolCall('echo', { text: `${'x'.repeat(250)}END` })), (_, request) =>
    calling(toolCall('readResult', /\{"ref.*\}/.exec(told(request))[0])),
  );
  await yard.ask('echo');
  expect(model.requests.map((request) => offered(request).includes('readResult'))).toEqual([false, true, true]);
  expect(told(model.requests[2])).toMatch(/xEND"\}$/);
});

test('a side effect runs only with consent, and once', async () => {
  const { yard, model, paid } = await open();
  const pay = calling(toolCall('pay', { amount: '5' }));
  const planned = [{ skill: 'pay', input: { amount: 5, delay: 0 } }];
  const ask = (options, ...script) => (model.play(...script), yard.ask('pay 5', options));
  const confirm = () => true;

  expect(await ask({ dryRun: true, confirm }, calling(toolCall('pay', {})), pay)).toEqual({
    status: 'planned',
    calls: planned,
    pending: [],
    steps: 2,
  });
  expect(await ask({}, pay)).toMatchObject({ status: 'pending', calls: [], pending: planned });
  expect(await ask({ confirm: () => 'no' }, pay)).toMatchObject({ status: 'pending' });
  const shown = [];
  expect(await ask({ confirm: (call) => (shown.push(call), false) }, pay)).toMatchObject({ status: 'declined' });
  expect(shown).toEqual(planned);
  for (const narrowing of [{ roles: ['reader'] }, { tags: ['travel'] }]) {
    await ask({ ...narrowing, confirm }, pay);
    expect(told(model.requests[1])).toMatch(/^SKILL_NOT_FOUND/);
  }
  const spent = (message) => (response) =>
    response.end(JSON.stringify({ choices: [{ message, finish_reason: 'length' }] }));
  await ask({ confirm }, spent(pay));
  expect(told(model.requests[1])).toContain('cut off');
  await expect(ask({}, spent(saying('I will now')))).rejects.toThrow('ran out of tokens');
  expect(paid).toEqual([]);

  const result = await ask({ confirm, group: ' Money ' }, pay, pay, (response) => response.writeHead(500).end('down'));
  expect(offered(model.requests[0])).toEqual(['pay']);
  expect(told(model.requests[2])).toContain('already made');
  expect(result).toMatchObject({ status: 'failed', error: { code: 'SKILL_UNAVAILABLE' }, calls: planned });
  expect(paid).toEqual([5]);

  const stop = new AbortController();
  await expect(ask({ signal: stop.signal }, () => stop.abort())).rejects.toMatchObject({ code: 'CANCELLED' });
});

test('the shortlist comes from search, without skills whose breaker is open', async () => {
  const radars = ['weather-radar', 'weather-radar-2'];
  const broken = radars.map((id) =>
    skill(id, 'module.exports = () => { throw new Error("down"); };', {
      description: 'Gives the weather on radar.',
      side_effect: false,
      retry_policy: { max_attempts: 1 },
      circuit_breaker: { min_calls: 1 },
    }),
  );
  const { yard, model } = await open('shortlist: 1', ...broken);
  await yard.ask('weather radar');
  for (const id of radars) await yard.call(id);
  await yard.ask('weather radar');
  expect(await yard.ask('zzzz')).toMatchObject({ status: 'no_skills', steps: 0 });
  expect(model.requests.map(offered)).toEqual([['weather-radar'], ['weather']]);
});

test('without llm, ask says how to set one', async () => {
  const { yard } = await startYard(skill('echo', ECHO));
  await expect(yard.ask('hello')).rejects.toThrow(/skillyard.yaml.*llm: \{ base_url/s);
});

test('the client retries within bounds, times out, follows no redirect and never shows the key', async () => {
  const model = await startModel();
  const key = 'sk-not-a-real-key';
  const complete = (more, ...script) => {
    model.play(...script);
    const llm = {
      base_url: `${model.url}/`,
      model: 'm',
      api_key: key,
      timeout_ms: 30_000,
      max_attempts: 2,
      max_wait_ms: 120_000,
      ...more,
    };
    return new Llm({ settings: () => ({ llm }) }).complete('hi').catch((error) => error.message);
  };
  const status = (code, headers) => (response) => response.writeHead(code, headers).end(`bad key ${key}`);

  expect(await complete({}, status(429), saying('Hello'))).toBe('Hello');
  expect(model.requests[1]).toMatchObject({ path: '/v1/chat/completions', model: 'm', authorization: `Bearer ${key}` });
  for (const [answer, message, requests] of [
    [status(503), /503: bad key \*\*\*$/, 2],
    [status(429, { 'retry-after': '3600' }), /429/, 1],
    [status(401), /401. Check llm.api_key.$/, 1],
    [status(200), /no chat completion.*\*\*\*$/, 1],
    [status(307, { location: `${model.url}/elsewhere` }), /307/, 1],
  ]) {
    expect(await complete({}, answer, answer, answer)).toMatch(message);
    expect(model.requests).toHaveLength(requests);
  }
  expect(await complete({ base_url: model.url.replace('//', '//me:hidden@') })).toMatch(
    /^(?!.*hidden).*Use llm.api_key/,
  );
  expect(await complete({ timeout_ms: 50 }, () => {})).toContain('no answer in 50 ms');
  expect(await complete({ api_key: 'sk-two\nlines', max_attempts: 1 })).not.toContain('sk-two');
});
