import { compareUnderLoad } from '../harness/measure.js';
import { ECHO_SKILLS } from '../harness/skills.js';
import { checkEcho, openLibrary } from '../harness/skillyard.js';

const CALLERS = 32;

/** What an idempotency key costs a skill with side effects. It is mostly the disk's time to sync. */
export default async function keyed(bench) {
  const { call } = await openLibrary(bench, bench.project(ECHO_SKILLS));
  const echo = async (text, idempotencyKey) =>
    checkEcho(await call('echo-default', { text }, { idempotencyKey }), text);
  let count = 0;
  const plain = () => echo(`call ${++count}`);
  const newKey = () => echo(`call ${++count}`, `key-${count}`);
  const knownKey = () => echo('again', 'known');

  const plan = bench.size({ warmUpMs: 300, rounds: 3, roundMs: 200 }, { warmUpMs: 100, rounds: 1, roundMs: 100 });
  const at = (callers, calls) =>
    compareUnderLoad(
      calls.map((one) => ({ callers: Array(callers).fill(one) })),
      plan,
    );
  const [unkeyed, first, repeat] = await at(1, [plain, newKey, knownKey]);
  const [manyUnkeyed, many] = await at(CALLERS, [plain, newKey]);

  const row = (what, unit, value, without) =>
    bench.report({ what, value, unit, peer: { name: 'no key', value: without } });
  row('median with a new key', 'µs', first.median, unkeyed.median);
  row('P99 with a new key', 'µs', first.p99, unkeyed.p99);
  row('median of a repeat', 'µs', repeat.median, unkeyed.median);
  row(`calls with new keys at ${CALLERS} callers`, '/s', many.rate, manyUnkeyed.rate);
}
