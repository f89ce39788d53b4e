import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { compareTrials } from '../harness/measure.js';
import { openLibrary } from '../harness/skillyard.js';

const MIB = 1024 * 1024;
const SANDLOCK = 'sandlock==0.9.0';
const ENV = { PATH: '/usr/bin:/bin', LANG: 'C.UTF-8', SHLVL: '1' };
const SKILL = `const run = require('node:util').promisify(require('node:child_process').execFile);
module.exports = async ({ script }) => (await run('bash', ['-ec', script], { env: ${JSON.stringify(ENV)} })).stdout;`;
const IN_SANDLOCK = `import sys
from sandlock import Sandbox
folders = ["/usr", "/lib", "/lib64", "/bin", "/etc"]
sandbox = Sandbox(fs_readable=folders, fs_writable=["/dev/null"], net_allow=[sys.argv[1]], max_processes=128)
result = sandbox.run(["/bin/bash", "-ec", sys.argv[2]], timeout=60)
sys.exit(result.stderr.decode() or "sandlock failed") if not result.success else print(result.stdout.decode())`;

const run = promisify(execFile);

/** What the sandbox costs a program that is already inside it. Each script times itself. */
export default async function programs(bench) {
  const [starts, megabytes, rounds] = bench.size([500, 500, 7], [200, 100, 3]);
  const host = await serveDownload(bench, megabytes);
  const manifest = {
    id: 'bash',
    description: 'Runs a script.',
    programs: ['bash', 'curl'],
    network_policy: { allowed_hosts: [host] },
  };
  const dir = bench.project({ 'skills/bash/skill.yaml': JSON.stringify(manifest), 'skills/bash/index.js': SKILL });
  const { call } = await openLibrary(bench, dir);
  const PYTHONPATH = bench.project();
  await run('python3', ['-m', 'pip', 'install', '--quiet', '--only-binary=:all:', '--target', PYTHONPATH, SANDLOCK]);
  const python = (await run('python3', ['-c', 'import sys; print(sys.executable)'])).stdout.trim();
  const contenders = [
    (script) => call('bash', { script }),
    async (script) => (await run('/bin/bash', ['-ec', script], { env: ENV })).stdout,
    async (script) => (await run(python, ['-c', IN_SANDLOCK, host, script], { env: { ...ENV, PYTHONPATH } })).stdout,
  ];
  const compare = async (what, unit, script, read, target) => {
    const trials = contenders.map((contender) => async () => read(await contender(script)));
    const [value, bare, sandlock] = await compareTrials(trials, rounds);
    bench.report({ what, value, unit, peer: { name: 'bare bash', value: bare }, ...target });
    bench.report({ what, value, unit, peer: { name: 'sandlock', value: sandlock } });
  };

  const now = '${EPOCHREALTIME/./}';
  const loop = `start=${now}; for ((i = 0; i < ${starts}; i++)); do /bin/true; done; echo $((${now} - start))`;
  await compare('start of /bin/true', 'µs', loop, (printed) => Number(printed) / starts, { atMost: 1.3 });

  const download = `curl -fsSk -o /dev/null -w '%{size_download} %{time_total}' https://${host}`;
  const readSpeed = (printed) => {
    const [bytes, seconds] = printed.split(' ').map(Number);
    if (bytes !== megabytes * MIB) throw new Error(`Only ${bytes} bytes arrived.`);
    return megabytes / seconds;
  };
  await compare('download over TLS', 'MB/s', download, readSpeed, { atLeast: 0.8 });
}

async function serveDownload(bench, megabytes) {
  const cwd = bench.project();
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=bench -keyout key -out cert';
  execFileSync('openssl', request.split(' '), { cwd, stdio: 'pipe' });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(cwd, name)));
  const chunk = Buffer.alloc(MIB);
  const server = createServer({ key, cert }, async (_, response) => {
    for (let sent = 0; sent < megabytes; sent++) if (!response.write(chunk)) await once(response, 'drain');
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  bench.defer(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}
