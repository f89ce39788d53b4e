import { compareUnderLoad } from '../harness/measure.js';
import { connectPipe } from '../harness/pipe.js';
import { ECHO_SKILLS, ECHOES } from '../harness/skills.js';
import { checkEcho, openLibrary } from '../harness/skillyard.js';

const BARE_ECHO = "process.stdin.on('data', (bytes) => process.stdout.write(bytes))";

export default async function library(bench) {
  const { call } = await openLibrary(bench, bench.project(ECHO_SKILLS));
  const send = connectPipe(bench.start(['--eval', BARE_ECHO]));
  let count = 0;
  const checked = (echo) => async () => {
    const text = `call ${++count}`;
    checkEcho(await echo(text), text);
  };
  const contenders = [
    { callers: [checked((text) => send({ id: count, text }))] },
    ...ECHOES.map((echo) => ({ ...echo, callers: [checked((text) => call(echo.id, { text }))] })),
  ];

  const plan = bench.size({ warmUpMs: 1500, rounds: 5, roundMs: 200 }, { warmUpMs: 200, rounds: 1, roundMs: 100 });
  const [pipe, ...ours] = await compareUnderLoad(contenders, plan);
  for (const { label, targeted, median, p99 } of ours) {
    const beside = (value) => ({ unit: 'µs', peer: { name: 'bare pipe', value } });
    bench.report({ what: `median${label}`, value: median, ...beside(pipe.median), atMost: targeted ? 3 : undefined });
    bench.report({ what: `P99${label}`, value: p99, ...beside(pipe.p99) });
  }
}
