import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { makeProject, ROOT, writeFiles } from './support/project.js';

const TIMEOUT_MS = 300_000;
const NOT_IN_A_CLONE = /[\\/](\.git|\.skillyard|node_modules|dist)$/;

const APP = {
  'package.json': JSON.stringify({ name: 'app', private: true, type: 'module' }),
  'skills/shout/skill.yaml': 'id: shout\ndescription: Repeats its text in capitals.\n',
  // TypeScript, so that the bundler's own binary must have been installed too.
  'skills/shout/index.ts': 'export default ({ text }: { text: string }) => ({ text: text.toUpperCase() });\n',
  'app.js': `
    import { createYard } from 'skillyard';
    const yard = await createYard({ dir: '.' });
    console.log(JSON.stringify(await yard.call('shout', { text: 'library' })));
    await yard.close();
  `,
};

test('the packed package installs without scripts and runs a skill', { timeout: TIMEOUT_MS }, async () => {
  const source = copyCheckout();
  symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
  writeFiles(source, { 'examples/.skillyard/key': 'private' });
  const tarball = (await run(source, 'npm', 'pack', '--silent')).trim().split('\n').at(-1);
  const packed = await run(source, 'tar', '--list', '--file', tarball);
  expect(packed).toContain('package/examples/skills/text-stats/skill.yaml');
  expect(packed).not.toContain('.skillyard/');

  await expectWorkingInstall(join(source, tarball), '--ignore-scripts');
});

test('a git URL builds itself on install and runs a skill', { timeout: TIMEOUT_MS }, async () => {
  const source = copyCheckout();
  const config = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'].flatMap((pair) => [
    '-c',
    pair,
  ]);
  await run(source, 'git', 'init');
  await run(source, 'git', 'add', '.');
  await run(source, 'git', ...config, 'commit', '--message', 'Copy the checkout');

  await expectWorkingInstall(`git+${pathToFileURL(source).href}`);
});

/** Building happens in a copy, since other tests are running from the checkout's own `dist`. */
function copyCheckout() {
  const copy = makeProject();
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !NOT_IN_A_CLONE.test(path.slice(ROOT.length - 1)) });
  return copy;
}

async function expectWorkingInstall(spec, ...flags) {
  const app = makeProject(APP);
  await run(app, 'npm', 'install', spec, '--engine-strict', '--prefer-offline', '--no-audit', '--no-fund', ...flags);

  const bin = join(app, 'node_modules/.bin/skillyard');
  expect(JSON.parse(await run(app, bin, 'run', 'shout', '--text', 'bin'))).toEqual({ text: 'BIN' });
  expect(JSON.parse(await run(app, process.execPath, 'app.js'))).toMatchObject({
    ok: true,
    output: { text: 'LIBRARY' },
  });

  const installed = join(app, 'node_modules/skillyard');
  const { version, exports } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
  expect(await run(app, bin, '--version')).toBe(`${version}\n`);
  expect(existsSync(join(installed, exports['.'].types))).toBe(true);
}

async function run(cwd, program, ...args) {
  // A git hook that runs the tests sets variables that would point git back at the checkout.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_')));
  try {
    return (await promisify(execFile)(program, args, { cwd, env, timeout: TIMEOUT_MS })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}
