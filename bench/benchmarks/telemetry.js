import { listeningUrl } from '../harness/http.js';
import { compareUnderLoad, median, timed } from '../harness/measure.js';
import { ECHO_SKILLS, ECHOES } from '../harness/skills.js';
import { checkEcho, openLibrary } from '../harness/skillyard.js';

/** In a process of its own, so that receiving is not charged to the yard. `GET` gives the number of spans so far. */
const RECEIVER = `
  let spans = 0;
  const server = require('node:http').createServer(async (request, response) => {
    spans += (await require('node:stream/consumers').text(request)).split('"spanId"').length - 1;
    response.end(request.method === 'GET' ? String(spans) : '{}');
  });
  server.listen(0, '127.0.0.1', () => console.log('listening on http://127.0.0.1:' + server.address().port));`;
const SPANS_PER_CALL = 6;
/** The receiver counts the spans in JSON. */
const AS_JSON = { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };

export default async function telemetry(bench) {
  await tracing(bench);
  await metrics(bench);
}

async function tracing(bench) {
  const [all, tenth] = await Promise.all([1, 2].map(() => listeningUrl(bench.start(['--eval', RECEIVER]))));
  const sampled = { OTEL_TRACES_SAMPLER: 'parentbased_traceidratio', OTEL_TRACES_SAMPLER_ARG: '0.1' };
  const contenders = [
    await openEcho(bench, {}),
    await openEcho(bench, { OTEL_EXPORTER_OTLP_ENDPOINT: all, ...AS_JSON }),
    await openEcho(bench, { OTEL_EXPORTER_OTLP_ENDPOINT: tenth, ...AS_JSON, ...sampled }),
  ];
  const plan = bench.size({ warmUpMs: 1500, rounds: 5, roundMs: 300 }, { warmUpMs: 300, rounds: 1, roundMs: 200 });
  const [off, on, some] = await compareUnderLoad(contenders, plan);
  await on.yard.close();

  // The mean, since a batch is encoded during one call in many and the median would miss it.
  const peer = { name: 'tracing off', value: 1e6 / off.rate };
  bench.report({ what: 'mean call, all traced', value: 1e6 / on.rate, unit: 'µs', peer });
  bench.report({ what: 'mean call, a tenth traced', value: 1e6 / some.rate, unit: 'µs', peer });
  const received = Number(await (await fetch(all)).text());
  bench.report({
    what: 'spans received, all traced',
    value: (100 * received) / (on.calls() * SPANS_PER_CALL),
    unit: '%',
  });
}

async function openEcho(bench, env) {
  Object.assign(process.env, env);
  const { yard, call } = await openLibrary(bench, bench.project(ECHO_SKILLS));
  for (const name of Object.keys(env)) delete process.env[name];
  let count = 0;
  const echo = async () => {
    const text = `call ${++count}`;
    checkEcho(await call(ECHOES[0].id, { text }), text);
  };
  return { yard, callers: [echo], calls: () => count };
}

async function metrics(bench) {
  const { openRuntime } = await import('../../dist/runtime/open-runtime.js');
  const { operator } = await import('../../dist/core/caller.js');
  const ids = Array.from({ length: 500 }, (_, index) => `skill-${index}`);
  const files = ids.map((id) => [`skills/${id}/SKILL.md`, `---\nname: ${id}\ndescription: Notes.\n---\nNotes.`]);
  const runtime = await openRuntime({ dir: bench.project(Object.fromEntries(files)), log: () => {}, longLived: false });
  bench.defer(() => runtime.close());

  const calls = ids.map((skillId) => ({ skillId, attempts: 1 }));
  const results = [0.1, 3, 40, 900].map((duration_ms) => ({ ok: true, duration_ms }));
  const records = bench.size(2_000_000, 200_000);
  const recording = [];
  const scraping = [];
  let text;
  for (let round = 0; round < 5; round++) {
    const ms = await timed(async () => {
      for (let n = 0; n < records; n++) runtime.metrics.record(calls[n % calls.length], results[n % results.length]);
    });
    recording.push((ms * 1e6) / records);
    scraping.push(await timed(async () => (text = await runtime.metrics.scrape(operator('library')))));
  }
  if (!text.includes(`skillyard_calls_total{skill="skill-499"} ${(5 * records) / ids.length}\n`))
    throw new Error('The scrape does not show what was recorded.');
  bench.report({ what: 'counting one call', value: median(recording), unit: 'ns' });
  bench.report({ what: 'a scrape of 500 skills', value: median(scraping), unit: 'ms' });
}
