import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { compareTrials } from '../harness/measure.js';
import { connectHttp, listeningUrl } from '../harness/http.js';
import { CLI } from '../harness/skillyard.js';

const VALUE = 'xoxb-2718281828-Kq7vTz9mWd4R';
const TOKEN = 'admin-token-of-the-sealed-benchmark';
const REPLY = JSON.stringify({ items: Array.from({ length: 20 }, (_, id) => ({ id, name: `Item number ${id}` })) });
const SKILL = `module.exports = async ({ url, count }, { secrets }) => {
  const ask = async () => {
    const reply = await fetch(url, { headers: { authorization: 'Bearer ' + secrets.KEY } });
    if (!reply.ok) throw new Error('The server did not get the value.');
    await reply.json();
  };
  await ask();
  const start = performance.now();
  for (let sent = 0; sent < count; sent++) await ask();
  return ((performance.now() - start) * 1000) / count;
};`;

/** What sealing adds to an HTTPS request on a kept connection. The skill times itself. */
export default async function sealed(bench) {
  const [count, rounds] = bench.size([2000, 7], [500, 5]);
  const { host, caFile } = await serveApi(bench);
  const filesOf = (id) => ({
    [`skills/${id}/index.js`]: SKILL,
    [`skills/${id}/skill.yaml`]: JSON.stringify({
      id,
      description: 'Asks an API.',
      required_secrets: ['KEY'],
      network_policy: { allowed_hosts: [host] },
    }),
  });
  const dir = bench.project({ ...filesOf('sealed'), ...filesOf('plain') });
  const env = { SKILLYARD_ADMIN_TOKEN: TOKEN, NODE_EXTRA_CA_CERTS: caFile };
  const url = await listeningUrl(bench.start([CLI, 'serve', '--port', '0', '--dir', dir], env));
  const connection = connectHttp(url, { authorization: `Bearer ${TOKEN}` });
  bench.defer(connection.close);
  const post = async (path, body) => {
    const answer = JSON.parse((await connection.send('POST', path, body)).body);
    if (!answer.ok) throw new Error(`${path} failed: ${JSON.stringify(answer)}`);
    return answer.output;
  };
  await post('/v1/secrets/KEY', { value: VALUE, skill: 'sealed', host: [host] });
  await post('/v1/secrets/KEY', { value: VALUE, skill: 'plain' });
  const input = { url: `https://${host}/items`, count };
  const trials = ['sealed', 'plain'].map((id) => () => post(`/v1/skills/${id}/call`, { input }));
  const [value, plain] = await compareTrials(trials, rounds);
  const peer = { name: 'an unsealed secret', value: plain };
  bench.report({ what: 'request on a kept connection', value, unit: 'µs', peer, atMost: 2 });
}

async function serveApi(bench) {
  const cwd = bench.project();
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=bench';
  const rest = '-addext subjectAltName=IP:127.0.0.1 -keyout key -out cert';
  execFileSync('openssl', `${request} ${rest}`.split(' '), { cwd, stdio: 'pipe' });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(cwd, name)));
  const server = createServer({ key, cert }, ({ headers }, response) => {
    response.statusCode = headers.authorization === `Bearer ${VALUE}` ? 200 : 401;
    response.setHeader('content-type', 'application/json').end(REPLY);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  bench.defer(() => void server.close());
  return { host: `127.0.0.1:${server.address().port}`, caFile: join(cwd, 'cert') };
}
