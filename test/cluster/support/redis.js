import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { freePorts } from './free-ports.js';

/**
 * A real redis-server on loopback that keeps nothing on disk. `stop` ends it, `start` brings it back empty on the same
 * port, and `pause` makes it hang until `resume`. `args` are more of its command line.
 */
export async function startRedis({ args = [] } = {}) {
  const [port] = await freePorts(1);
  let child;
  const redis = {
    port,
    url: `redis://127.0.0.1:${port}`,
    async start() {
      child ??= await launch(port, args);
    },
    async stop() {
      const running = child;
      child = undefined;
      if (running?.kill('SIGKILL')) await once(running, 'exit');
    },
    async restart() {
      await redis.stop();
      await redis.start();
    },
    pause: () => child.kill('SIGSTOP'),
    resume: () => child.kill('SIGCONT'),
  };
  await redis.start();
  return redis;
}

function launch(port, args) {
  const fixed = ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '', '--appendonly', 'no'];
  const child = spawn('redis-server', [...fixed, ...args], { cwd: tmpdir(), stdio: ['ignore', 'pipe', 'inherit'] });
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  return new Promise((resolve, reject) => {
    let output = '';
    child.stdout.on('data', (text) => {
      output = `${output}${text}`.slice(-2000);
      if (output.includes('Ready to accept connections')) resolve(child);
    });
    child.once('error', (cause) => reject(new Error('The cluster tests need redis-server on PATH.', { cause })));
    child.once('exit', () => {
      process.off('exit', kill);
      reject(new Error(`redis-server ended before it was ready:\n${output}`));
    });
  });
}
