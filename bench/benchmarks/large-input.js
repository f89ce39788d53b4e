import { compareTrials, timed } from '../harness/measure.js';
import { skill } from '../harness/skills.js';
import { openLibrary } from '../harness/skillyard.js';

const BYTES = 5_000_000;

export default async function largeInput(bench) {
  const files = skill('echo', { returns: 'input', manifest: { input_schema: { type: 'object' } } });
  const { call } = await openLibrary(bench, bench.project(files));
  const roundTrip = (value) => JSON.parse(JSON.stringify(value));

  for (const [shape, input] of Object.entries({ 'one string': oneString(), records: records() })) {
    const expected = JSON.stringify(input);
    const trial = (echo) => async () => {
      let output;
      const ms = await timed(async () => (output = await echo()));
      if (JSON.stringify(output) !== expected) throw new Error(`The echo of ${shape} differs from the input.`);
      return ms;
    };
    const trials = [trial(() => call('echo', input)), trial(() => roundTrip(roundTrip(input)))];
    const [ours, json] = await compareTrials(trials, bench.size(5, 1));
    const peer = { name: 'two JSON round trips', value: json };
    bench.report({ what: `5 MB echoed, ${shape}`, value: ours, unit: 'ms', peer, atMost: 4 });
  }
}

function oneString() {
  return { text: ''.padEnd(BYTES, 'A line of a long document.\n') };
}

function records() {
  const record = (index) => ({
    id: 100_000 + index,
    name: `customer ${100_000 + index}`,
    active: true,
    tags: ['a', 'b'],
  });
  const length = Math.ceil(BYTES / (JSON.stringify(record(0)).length + 1));
  return { records: Array.from({ length }, (_, index) => record(index)) };
}
