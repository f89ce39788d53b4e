import { DEFAULT_SETTINGS } from '../../dist/config/settings.js';
import { operator } from '../../dist/core/caller.js';
import { IdSource } from '../../dist/core/ids.js';
import { openRuntime } from '../../dist/runtime/open-runtime.js';
import { openDatabase } from '../../dist/store/open-database.js';
import { openStateFolder } from '../../dist/store/state-folder.js';
import { CallLog } from '../../dist/telemetry/call-log.js';
import { RANGES } from '../../dist/telemetry/insight-shapes.js';
import { Batch } from '../../dist/telemetry/rollups/batch.js';
import { rollUp } from '../../dist/telemetry/rollups/roll-up.js';
import { compareTrials, timed } from '../harness/measure.js';
import { ECHO_SKILLS, ECHOES, skill, skillIds } from '../harness/skills.js';
import { checkEcho, startServer } from '../harness/skillyard.js';

const SPAN_MS = 6.5 * 24 * 3_600_000;
const CHUNK_CALLS = 900;
const CALLERS = 16;
const caller = operator('library');

export default async function overview(bench) {
  await timeAnswers(bench);
  for (const echo of ECHOES) await timeUpkeep(bench, echo);
}

async function timeAnswers(bench) {
  const [calls, skills] = bench.size([1_000_000, 1000], [5000, 20]);
  const ids = skillIds(skills);
  const dir = bench.project(...ids.map((id) => skill(id)));
  await fillLog(dir, ids, calls);
  const { get } = (await startServer(bench, dir)).connect();
  const { totals } = await get('/v1/overview?range=7d');
  if (totals.calls !== calls) throw new Error(`Logged ${calls} calls, but the overview has ${totals.calls}.`);
  const paths = [...RANGES.map((range) => `/v1/overview?range=${range}`), '/v1/health'];
  const trials = paths.map((path) => () => timed(() => get(path)));
  for (const [at, value] of (await compareTrials(trials, bench.size(7, 1))).entries()) {
    const what = `${paths[at]}, ${calls} calls to ${skills} skills`;
    bench.report({ what, value, unit: 'ms', atMost: at < RANGES.length ? 300 : undefined });
  }
}

/** Every skill is called all week and fails one call in 19, which gives the most rollups to read. */
async function fillLog(dir, skills, calls) {
  const db = await openDatabase(openStateFolder(dir));
  const log = new CallLog(db, () => DEFAULT_SETTINGS, console.error);
  const ids = new IdSource();
  const start = Date.now() - SPAN_MS;
  for (let count = 0; count < calls; count++) {
    const startedAt = Math.floor(start + (SPAN_MS * count) / calls);
    const call = { id: ids.callId(startedAt), traceId: ids.traceId(), skillId: skills[count % skills.length] };
    const error = {
      code: 'SKILL_EXECUTION_FAILED',
      message: `Order ${count} was refused by ${'abcde'[count % 5]}.`,
      details: {},
    };
    const duration_ms = 2 ** (((count * 7919) % 997) / 100);
    log.add(
      { ...call, caller, startedAt, journal: {} },
      { ok: count % 19 > 0, error, version: '0.0.0', attempts: 1, duration_ms },
    );
    if (count % CHUNK_CALLS === 0) await log.flush();
  }
  await log.close();
  await rollUp(db, () => true);
  await db.close();
}

/** Rounds last far less than the 10 s between a server's roll-ups, and each waits for its own, so this overstates the cost. */
async function timeUpkeep(bench, { id, label }) {
  const callsEach = bench.size(500, 20);
  const [on, off] = [await openTrial(bench, id, callsEach, true), await openTrial(bench, id, callsEach, false)];
  const [value, without] = await compareTrials([on, off], bench.size(11, 1));
  const peer = { name: 'no rollups', value: without };
  bench.report({ what: `calls with rollups kept${label}`, value, unit: 'calls/s', peer, atLeast: 0.9 });
}

async function openTrial(bench, id, callsEach, upkeep) {
  const dir = bench.project(ECHO_SKILLS);
  if (!upkeep) {
    const db = await openDatabase(openStateFolder(dir));
    await db.write(['uncounted', 'unsettled', 'by_parent'].map((name) => ({ sql: `DROP INDEX calls_${name}` })));
    await db.close();
  }
  const runtime = await openRuntime({ dir, log: () => {}, longLived: false });
  bench.defer(() => runtime.close());
  // Each loop has its own text, since identical calls with side effects wait for each other.
  const loop = async (_, index) => {
    const text = `hi ${index}`;
    for (let count = 0; count < callsEach; count++)
      checkEcho((await runtime.call({ skill: id, input: { text }, caller })).output, text);
  };
  return async () => {
    // The product has no switch for this, so the counting is taken out for the length of a round.
    const count = Object.getOwnPropertyDescriptor(Batch.prototype, 'count');
    if (!upkeep) Batch.prototype.count = () => {};
    const ms = await timed(async () => {
      await Promise.all(Array.from({ length: CALLERS }, loop));
      await runtime.calls.list(caller, { limit: 1 });
      if (upkeep) await runtime.insight.catchUp();
    }).finally(() => Object.defineProperty(Batch.prototype, 'count', count));
    return (CALLERS * callsEach * 1000) / ms;
  };
}
