import { compareTrials, compareUnderLoad, timed } from '../harness/measure.js';
import { ECHO_SKILLS } from '../harness/skills.js';
import { checkEcho, openLibrary } from '../harness/skillyard.js';

const STEPS = 10;

/** What a step costs beside a direct call, and how a `for_each` grows. */
export default async function workflow(bench) {
  const each = (skill) => [{ id: 'all', skill, for_each: '${input.texts}', input: { text: '${item}' } }];
  const dir = bench.project(
    ECHO_SKILLS,
    workflowFile('one', chain('echo', 1)),
    workflowFile('ten', chain('echo', STEPS)),
    workflowFile('ten-effects', chain('echo-default', STEPS)),
    workflowFile('each', each('echo')),
    workflowFile('each-effect', each('echo-default')),
  );
  const { call } = await openLibrary(bench, dir);
  let count = 0;
  const caller = (id, keyed) => async () => {
    const text = `call ${++count}`;
    checkEcho(await call(id, { text }, keyed ? { idempotencyKey: text } : undefined), text);
  };
  const contenders = [
    caller('echo'),
    caller('one'),
    caller('ten'),
    caller('echo-default', true),
    caller('ten-effects'),
  ];
  const plan = bench.size({ warmUpMs: 1500, rounds: 5, roundMs: 200 }, { warmUpMs: 300, rounds: 1, roundMs: 100 });
  const [direct, one, ten, keyed, journalled] = await compareUnderLoad(
    contenders.map((one) => ({ callers: [one] })),
    plan,
  );
  const beside = (name, { median }) => ({ unit: 'µs', peer: { name, value: median } });
  bench.report({ what: `a step of ${STEPS}`, value: ten.median / STEPS, ...beside('direct call', direct), atMost: 2 });
  bench.report({ what: 'a whole workflow of one step', value: one.median, ...beside('direct call', direct) });
  bench.report({
    what: `a journalled step of ${STEPS}`,
    value: journalled.median / STEPS,
    ...beside('keyed call', keyed),
  });

  const perItem = (id, length) => async () => {
    const texts = Array.from({ length }, (_, index) => `item ${index}`);
    const ms = await timed(async () =>
      (await call(id, { texts })).forEach((output, at) => checkEcho(output, texts[at])),
    );
    return (ms * 1000) / length;
  };
  const growth = async (id, what, length) => {
    const [small, large] = await compareTrials([perItem(id, length / 10), perItem(id, length)], bench.size(3, 1));
    const peer = { name: `of ${length / 10}`, value: small };
    bench.report({ what: `an item of ${what} of ${length}`, value: large, unit: 'µs', peer, atMost: 1.5 });
  };
  await growth('each', 'a for_each', 10_000);
  await growth('each-effect', 'a journalled for_each', bench.size(2000, 200));
}

/** Steps that each pass on what the one before gave. */
function chain(skill, length) {
  return Array.from({ length }, (_, index) => ({
    id: `s${index}`,
    skill,
    input: { text: index === 0 ? '${input.text}' : `\${steps.s${index - 1}.text}` },
  }));
}

function workflowFile(id, steps) {
  return {
    [`skills/${id}/skill.yaml`]: JSON.stringify({ id, description: `A workflow (${id}).`, timeout_ms: 90_000, steps }),
  };
}
