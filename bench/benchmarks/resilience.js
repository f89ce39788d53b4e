import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { parse, stringify } from 'yaml';
import { within } from '../harness/measure.js';
import { settings, writeFiles } from '../harness/skills.js';
import { openLibrary } from '../harness/skillyard.js';

const SEED = 1;
const CALLERS = 64;
const FAILURE_RATES = { 'llm-chat': 0.2, 'llm-chat-backup': 0.02 };
/** The first provider is down for this part of the tasks. */
const OUTAGE = { from: 0.3, to: 0.6 };

const NO_BREAKER_OR_FALLBACK = { circuit_breaker: { min_calls: 1_000_000 }, fallback_skill_id: undefined };
/** Each as its changes to the example's manifest. */
const POLICIES = [
  { name: 'no policy', changes: { ...NO_BREAKER_OR_FALLBACK, retry_policy: { max_attempts: 1 } } },
  { name: 'retry', changes: NO_BREAKER_OR_FALLBACK },
  { name: 'retry, breaker and fallback', changes: {}, atLeast: 99.9 },
];

export default async function resilience(bench) {
  const tasks = bench.size(2000, 200);
  const isDown = (task) => task >= tasks * OUTAGE.from && task < tasks * OUTAGE.to;
  for (const { name, changes, atLeast } of POLICIES) {
    const providers = {
      'llm-chat': await startProvider(bench, 'llm-chat', isDown),
      'llm-chat-backup': await startProvider(bench, 'llm-chat-backup', () => false),
    };
    const { yard } = await openLibrary(bench, copyExamples(bench, providers, changes));
    const succeeded = await runTasks(yard, tasks);
    await yard.close();
    bench.report({ what: `tasks done, ${name}`, value: (100 * succeeded) / tasks, unit: '%', atLeast });
    bench.report({ what: `requests while down, ${name}`, value: providers['llm-chat'].requestsWhileDown });
  }
}

async function runTasks(yard, tasks) {
  let next = 0;
  let succeeded = 0;
  const work = async () => {
    while (next < tasks) {
      const prompt = String(next++);
      const result = await yard.call('llm-chat', { prompt });
      if (result.ok && result.output.reply === `Answer to ${prompt}`) succeeded++;
    }
  };
  await within(Promise.all(Array.from({ length: CALLERS }, work)), 'the tasks');
  return succeeded;
}

function copyExamples(bench, providers, changes) {
  const dir = bench.project();
  const skills = {};
  for (const [id, { host }] of Object.entries(providers)) {
    cpSync(new URL(`../../examples/skills/${id}`, import.meta.url), join(dir, 'skills', id), { recursive: true });
    skills[id] = { config: { base_url: `http://${host}/v1` }, allowed_hosts: [host] };
  }
  const file = 'skills/llm-chat/skill.yaml';
  const manifest = { ...parse(readFileSync(join(dir, file), 'utf8')), ...changes };
  writeFiles(dir, { ...settings({ skills }), [file]: stringify(manifest) });
  return dir;
}

/** A chat API whose failures depend on the task and its try, not on timing, so every policy meets the same ones. */
async function startProvider(bench, id, isDown) {
  const provider = { requestsWhileDown: 0 };
  const tries = [];
  const answer = ({ messages }, response) => {
    const task = Number(messages.at(-1).content);
    tries[task] = (tries[task] ?? 0) + 1;
    const draw = createHash('sha256').update(`${SEED} ${id} ${task} ${tries[task]}`).digest().readUInt32BE() / 2 ** 32;
    if (isDown(task)) provider.requestsWhileDown++;
    if (isDown(task) || draw < FAILURE_RATES[id]) return response.writeHead(503).end('Unavailable');
    const choices = [{ message: { role: 'assistant', content: `Answer to ${task}` }, finish_reason: 'stop' }];
    return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ model: id, choices }));
  };
  const server = createServer((request, response) => {
    json(request).then(
      (body) => answer(body, response),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  bench.defer(() => server.close().closeAllConnections());
  provider.host = `127.0.0.1:${server.address().port}`;
  return provider;
}
