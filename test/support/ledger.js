import { text } from 'node:stream/consumers';
import { startMock } from './mock-server.js';
import { skill } from './project.js';

const PAY = `module.exports = async (input, context) => {
  const response = await fetch(context.config.url, { method: 'POST', body: JSON.stringify({ ...input, pid: process.pid }) });
  const answer = await response.json();
  if (answer.error) throw Object.assign(new Error('The ledger said no.'), answer.error);
  return answer;
};`;

/**
 * A service that notes every request in `entries`. It answers `{ entry: N }`, or what `answer` gives; `{ error }` makes
 * the skill throw an error with those properties. Requests with `hold: true` wait for `release()`.
 */
export async function startLedger(answer = async () => undefined) {
  const entries = [];
  const held = [];
  let holding = true;
  const mock = await startMock(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const entry = JSON.parse(body);
    const number = entries.push(entry);
    if (entry.hold && holding) await new Promise((resolve) => held.push(resolve));
    response.end(JSON.stringify((await answer(entry, number)) ?? { entry: number }));
  });
  return {
    ...mock,
    entries,
    release() {
      holding = false;
      for (const resolve of held.splice(0)) resolve();
    },
    /** A skill that posts its input here. */
    skill: (id, manifest = {}, folder = id) =>
      skill(
        id,
        PAY,
        {
          network_policy: { allowed_hosts: [mock.host] },
          config_schema: { url: { type: 'string', default: mock.url } },
          ...manifest,
        },
        folder,
      ),
  };
}
