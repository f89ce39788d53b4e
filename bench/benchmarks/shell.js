import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { compareTrials, median } from '../harness/measure.js';
import { openLibrary } from '../harness/skillyard.js';

const SANDLOCK = 'sandlock==0.9.0';
/** It times itself, so that Python's start is not charged to it. */
const IN_SANDLOCK = `import statistics, sys, time
from sandlock import Sandbox
sandbox = Sandbox(fs_readable=["/usr", "/lib", "/lib64", "/bin", "/etc"], fs_writable=["/dev/null"])
times = []
for _ in range(int(sys.argv[1])):
    start = time.perf_counter()
    result = sandbox.run(["/bin/true"], timeout=60)
    times.append((time.perf_counter() - start) * 1000)
    if not result.success:
        sys.exit(result.stderr.decode() or "sandlock failed")
print(statistics.median(times))`;

const run = promisify(execFile);

/** One command in a warm workspace, through the whole call path, with the shell's default manifest. */
export default async function shell(bench) {
  const [calls, rounds] = bench.size([300, 7], [100, 3]);
  const dir = bench.project({ 'skills/shell/skill.yaml': 'id: shell\ndescription: Runs commands.\nshell: {}\n' });
  const { call } = await openLibrary(bench, dir);
  const PYTHONPATH = bench.project();
  await run('python3', ['-m', 'pip', 'install', '--quiet', '--only-binary=:all:', '--target', PYTHONPATH, SANDLOCK]);

  const inShell = (command) => async () => {
    const times = [];
    while (times.length < calls) {
      const start = performance.now();
      const { exit_code: code, stderr } = await call('shell', { command });
      times.push(performance.now() - start);
      if (code !== 0) throw new Error(`${command} exited with ${code}: ${stderr}`);
    }
    return median(times);
  };
  const inSandlock = async () =>
    Number((await run('python3', ['-c', IN_SANDLOCK, String(calls)], { env: { ...process.env, PYTHONPATH } })).stdout);
  const [builtin, program, sandlock] = await compareTrials([inShell('true'), inShell('/bin/true'), inSandlock], rounds);
  const peer = { name: 'sandlock', value: sandlock };
  bench.report({ what: 'true', value: builtin, unit: 'ms', peer, atMost: 0.5 });
  bench.report({ what: '/bin/true', value: program, unit: 'ms', peer });
}
