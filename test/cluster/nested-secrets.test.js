import { expect, test } from 'vitest';
import { skill } from '../support/project.js';
import { until } from '../support/until.js';
import { startCluster } from './support/cluster.js';

const SECRET = 'k7Qp2-Zr9x-Lm4Tw';
const HOLDER = `module.exports = (_, { invoke, secrets }) =>
  invoke('loud', { key: secrets.KEY }).catch(({ message }) => message);`;
const LOUD = `module.exports = ({ key }) => {
  console.log('got', key);
  throw new Error('refused ' + key + ' of ' + key.length);
};`;

test('a secret that is passed to a skill on another node arrives whole, and is masked there', async () => {
  const cluster = await startCluster({
    files: {
      ...skill('holder', HOLDER, { required_secrets: ['KEY'], dependencies: ['loud'] }),
      ...skill('loud', LOUD, { pool: 'far' }),
    },
    settings: { call_log: { payloads: true } },
  });
  const server = await cluster.serve();
  const worker = await cluster.worker({ args: ['--pool', 'far'] });
  await server.request('POST', '/v1/secrets/KEY', { value: SECRET, skill: 'holder' });
  expect((await server.call('holder')).output).toContain(`refused [redacted] of ${SECRET.length}`);

  const printed = () => worker.output.stdout + worker.output.stderr;
  await until(() => printed().includes('got '));
  const sql = "SELECT * FROM calls WHERE skill = 'loud' AND status = 'done'";
  const row = await until(async () => (await cluster.query(sql))[0]);
  expect(JSON.stringify([row, printed()])).not.toContain(SECRET);
});
