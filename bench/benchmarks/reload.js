import { median, timed, until } from '../harness/measure.js';
import { ECHO_SKILLS, skill, skillIds, writeFiles } from '../harness/skills.js';
import { startServer } from '../harness/skillyard.js';

export default async function reload(bench) {
  const dir = bench.project(ECHO_SKILLS);
  const caller = (await startServer(bench, dir)).connect();
  await caller.echo('echo');

  const saveToAnswer = (id, edition, keep) => {
    const files = Object.entries(skill(id, { returns: `{ edition: ${edition} }` }));
    writeFiles(dir, Object.fromEntries(files.filter(([name]) => keep(name))));
    const answers = async () => (await caller.attempt(id, 'hello')).output?.edition === edition;
    return timed(() => until(answers, `edition ${edition} of ${id}`));
  };
  const times = { 'new skill': [], 'edited code': [] };
  for (const id of skillIds(bench.size(7, 2))) {
    times['new skill'].push(await saveToAnswer(id, 1, () => true));
    times['edited code'].push(await saveToAnswer(id, 2, (name) => name.endsWith('.js')));
  }

  for (const [kind, values] of Object.entries(times)) {
    bench.report({ what: `${kind}, save to answer, median`, value: median(values), unit: 'ms' });
    bench.report({ what: `${kind}, slowest of ${values.length}`, value: Math.max(...values), unit: 'ms', atMost: 500 });
  }
}
