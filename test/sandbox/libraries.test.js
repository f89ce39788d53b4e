import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { NO_PROCESSES } from '../../src/build/install-wheels.js';
import { makeProject, skill } from '../support/project.js';
import { PYTHON, pythonSkill, scriptedPython } from '../support/python.js';
import { startYard } from '../support/yard.js';

const LINUX = process.platform === 'linux';
const MUSL_LOADER = ['x86_64', 'aarch64'].map((arch) => `/lib/ld-musl-${arch}.so.1`).find((path) => existsSync(path));

const refusals = (logs) =>
  logs.flatMap(({ level, message }) => (level === 'warn' && /^The sandbox refused (\S+)\./.exec(message)?.[1]) || []);

test.runIf(LINUX)('a Node skill has PATH and its own cgroup, and each refusal that it catches is logged', async () => {
  const outside = makeProject({ a: '', b: '', 'c/d': '' });
  const code = `import fs, { readFileSync } from 'node:fs';
    import { readdir } from 'node:fs/promises';
    export default async ({ outside }) => {
      for (const name of ['a', 'a', 'absent']) try { readFileSync(outside + '/' + name); } catch {}
      await new Promise((resolve) => fs.createReadStream(outside + '/b').on('error', resolve));
      const code = await readdir(outside + '/c').catch((error) => error.code);
      return { code, path: process.env.PATH.split(':'), cgroup: readFileSync('/proc/self/cgroup', 'utf8') };
    };`;
  const { yard, logs } = await startYard(skill('a', code));

  expect((await yard.call('a', { outside })).output).toEqual({
    code: 'EACCES',
    path: expect.arrayContaining(['/usr/bin']),
    cgroup: readFileSync('/proc/self/cgroup', 'utf8'),
  });
  expect(refusals(logs)).toEqual(['a', 'b', 'c'].map((name) => join(outside, name)));
});

test.runIf(LINUX && PYTHON)('a folder that was not granted does not look empty to Python', async () => {
  const outside = makeProject({ 'docs/a.md': '' });
  const { yard, logs } = await startYard(pythonSkill('a', scriptedPython(), { filesystem: { scratch: true } }));
  const run = (line) =>
    yard.call('a', { code: `import glob, pathlib, shutil\nd = input["outside"]\n${line}`, outside });

  for (const search of [
    'glob.glob(d + "/*")',
    'glob.glob(d + "/**/*.md", recursive=True)',
    'pathlib.Path(d).glob("*")',
    'pathlib.Path(d).rglob("*.md")',
    'os.walk(d)',
  ]) {
    const { error } = await run(`return len(list(${search}))`);
    expect(error?.message, search).toMatch(new RegExp(`${outside} cannot be searched.*The sandbox lets`));
  }
  const caught = await run('try: open(d + "/docs/a.md")\nexcept PermissionError: return "caught"');
  expect(caught.output).toBe('caught');
  expect((await run('with open(os.devnull, "w") as sink: return sink.write("quiet")')).output).toBe(5);
  expect(refusals(logs)).toEqual([outside, join(outside, 'docs/a.md')]);

  const own =
    'glob.glob("*.py"), glob.glob(d + "/absent/*"), shutil.rmtree.avoids_symlink_attacks, "PATH" in os.environ';
  expect((await run(`return [${own}]`)).output).toEqual([['main.py'], [], true, true]);
});

test.runIf(PYTHON && MUSL_LOADER)("pip may ask musl's loader for its version, and start nothing else", () => {
  const script = `${NO_PROCESSES}
import subprocess
for command in (["${MUSL_LOADER}"], ["${MUSL_LOADER}", "/bin/true"], ["/bin/true"]):
    try:
        print(subprocess.run(command, stderr=subprocess.PIPE, text=True).stderr[:4])
    except PermissionError:
        print("refused")`;
  expect(execFileSync(PYTHON.executable, ['-I', '-c', script], { encoding: 'utf8' })).toBe('musl\nrefused\nrefused\n');
});
