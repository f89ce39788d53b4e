import { stringify } from 'yaml';
import { startSlack } from '../../test/extensions/chat/slack-mock.js';
import { eventually, median, timed } from '../harness/measure.js';
import { settings, skill } from '../harness/skills.js';
import { startServer } from '../harness/skillyard.js';

const PATIENCE_MS = 120_000;

/** A burst of slow commands from a mock of Slack, which allows each reply URL its five posts and no other way to reply. */
export default async function chat(bench) {
  const [count, skillMs] = bench.size([200, 10_000], [40, 1000]);
  const slack = await startSlack({ botToken: false });
  bench.defer(() => slack.close());
  const dir = bench.project(
    skill('slow', { returns: `await new Promise((done) => setTimeout(done, ${skillMs}, 'done ' + input.text))` }),
    skill('echo', { returns: 'input.text' }),
    settings({ roles: { member: { allow: ['*'] } }, chat: { slack: { ...slack.settings, default_role: 'member' } } }),
    {
      'cli-config.yaml': stringify({
        commands: ['slow', 'echo'].map((name) => ({ name, skill_id: name, args: ['text'] })),
      }),
    },
  );
  await slack.attach((await startServer(bench, dir)).url);
  const send = (message) =>
    timed(async () => {
      if (!(await slack.send(message)).accepted) throw new Error('A command was refused.');
    });
  const shown = (message, expected) => slack.replies(message).filter(({ text }) => text === expected).length;

  // This loads the mock's own HTTP client. The server has still run no command.
  await slack.send(slack.compose({ user: 'U0', text: 'help' }), 'forged');
  const messages = Array.from({ length: count }, (_, n) => slack.compose({ user: `U${n}`, text: `slow ${n}` }));
  const arrived = () => messages.filter((message, n) => shown(message, `done ${n}`) === 1).length;
  const start = performance.now();
  const acks = await Promise.all(messages.map(send));
  await eventually(() => arrived() === count, PATIENCE_MS);
  const lastMs = performance.now() - start;

  const quick = [];
  for (let n = 0; n < 21; n++) {
    const message = slack.compose({ user: 'U0', text: 'echo hello' });
    const ms = await send(message);
    quick.push(shown(message, 'hello') === 1 ? ms : Infinity);
  }

  const burst = `${count} commands at once that take ${skillMs / 1000} s`;
  bench.report({ what: `slowest acknowledgement of ${burst}`, value: Math.max(...acks), unit: 'ms', atMost: 1000 });
  bench.report({ what: 'median acknowledgement of those', value: median(acks), unit: 'ms' });
  bench.report({ what: 'their results that arrived, once each', value: arrived(), atLeast: count });
  bench.report({ what: 'until the last had arrived', value: lastMs / 1000, unit: 's' });
  bench.report({ what: "breaches of Slack's limits", value: slack.violations.length, atMost: 0 });
  bench.report({
    what: 'median of a quick command, answered in its acknowledgement',
    value: median(quick),
    unit: 'ms',
  });
}
