import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { CLI } from './project.js';

export const ADMIN_TOKEN = 'admin-token-of-the-test-suite';

/** Starts the CLI. `output` fills as it prints, and `exited` gives its status. */
export function spawnCli(dir, args, { env = {} } = {}) {
  const child = spawn(process.execPath, [CLI, ...args, '--dir', dir], { env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const exited = once(child, 'close').then(([status]) => status);
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, output, exited };
}

export async function runCli(dir, args, { env, stdin } = {}) {
  const { child, output, exited } = spawnCli(dir, args, { env });
  child.stdin.on('error', () => {}).end(stdin);
  const status = await exited;
  return { status, ...output };
}

/** Runs `serve` on a free port. `request` sends JSON with the admin token. */
export async function startServer(dir, args = [], { env } = {}) {
  const cli = spawnCli(dir, ['serve', '--port', '0', ...args], { env: { SKILLYARD_ADMIN_TOKEN: ADMIN_TOKEN, ...env } });
  const url = await new Promise((resolve, reject) => {
    cli.child.stdout.on('data', () => {
      const match = /listening on (http:\/\/[^\s"]+)/.exec(cli.output.stdout);
      if (match) resolve(match[1]);
    });
    void cli.exited.then(() => reject(new Error(`serve ended: ${cli.output.stderr}`)));
  });
  const request = async (method, path, body, headers = {}) => {
    const response = await fetch(url + path, {
      method,
      headers: { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': 'application/json', ...headers },
      ...(body !== undefined && { body: JSON.stringify(body) }),
    });
    return { status: response.status, headers: response.headers, body: await response.json() };
  };
  return { ...cli, url, request };
}
