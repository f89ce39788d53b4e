import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const CLOCK = fileURLToPath(new URL('clock.cjs', import.meta.url));

/** Drives the build in `root` through its command line and HTTP API, with a clock that starts at `time`. */
export function drive(root, dir, time) {
  const env = { PATH: process.env.PATH, CLOCK_SHIFT_MS: String(Date.parse(time) - Date.now()) };
  const line = (args) => ['--require', CLOCK, join(root, 'dist/bin/skillyard.cjs'), ...args];

  async function cli(...args) {
    const running = promisify(execFile)(process.execPath, line(args), { cwd: dir, env });
    running.child.stdin.end();
    return (await running).stdout.trim();
  }

  async function serve() {
    const child = spawn(process.execPath, line(['serve', '--port', '0', '--json']), { cwd: dir, env });
    const closed = once(child, 'close');
    let log = '';
    child.stderr.on('data', (text) => (log += text));
    const ended = closed.then(() => Promise.reject(new Error(`serve ended: ${log}`)));
    const [ready] = await Promise.race([once(child.stdout, 'data'), ended]);
    const { url } = JSON.parse(ready);
    return {
      as: (token) => clientOf(url, token),
      async stop() {
        child.kill('SIGTERM');
        await closed;
      },
    };
  }

  return { cli, json: async (...args) => JSON.parse(await cli(...args, '--json')), serve };
}

function clientOf(url, token) {
  const send = (path, { headers, ...more } = {}) =>
    fetch(url + path, { headers: { authorization: `Bearer ${token}`, ...headers }, ...more });
  const get = async (path) => (await send(path)).json();
  const post = async (path, body = {}, headers = {}) =>
    (await send(path, { method: 'POST', body: JSON.stringify(body), headers })).json();
  const call = (skill, input, { key, ...more } = {}) =>
    post(`/v1/skills/${skill}/call`, { input, ...more }, key ? { 'idempotency-key': key } : {});
  const ended = (id) => poll(`/v1/calls/${id}`, ({ status }) => status === 'done');

  async function poll(path, isReady) {
    const deadline = Date.now() + 45_000;
    for (;;) {
      const answer = await get(path);
      if (isReady(answer)) return answer;
      if (Date.now() > deadline) throw new Error(`${path} still answers ${JSON.stringify(answer)}`);
      await sleep(50);
    }
  }

  return { send, get, post, call, ended, poll };
}
