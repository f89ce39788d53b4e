import fs, { mkdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DEFAULT_SETTINGS } from '../../src/config/settings.js';
import { openSandbox } from '../../src/sandbox/confine/open-sandbox.js';
import { checkFolder, openFolder } from '../../src/sandbox/folders/granted-folders.js';
import { Mounts } from '../../src/sandbox/folders/real-paths.js';
import { FOREVER, SCRIPTED } from '../kinds/harness.js';
import { makeProject, ROOT, skill, writeFiles } from '../support/project.js';
import { PYTHON, pythonSkill, scriptedPython } from '../support/python.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';

const ASKS = { filesystem: { folders: { docs: 'read', out: 'write' } } };
const START = "const fs = require('fs'); const { docs, out } = context.folders;";
const settings = (id, folders) => ({ 'skillyard.yaml': JSON.stringify({ skills: { [id]: { folders } } }) });

test('without a path the skill is unavailable, with the line to add', async () => {
  const { call, runtime } = await startProject(skill('search', SCRIPTED, ASKS), settings('search', { docs: 'docs' }));
  const fix = 'skills: { search: { folders: { out: PATH } } }';
  expect((await call('search')).error).toMatchObject({
    code: 'SKILL_UNAVAILABLE',
    message: expect.stringContaining(fix),
  });
  expect((await runtime.skills.check(OPERATOR)).problems).toMatchObject([{ fix: expect.stringContaining(fix) }]);
});

test('a folder cannot be named by a path, or like the data folder', async () => {
  const { call } = await startProject(skill('bad', '', { filesystem: { folders: { data: 'read', '../up': 'read' } } }));
  expect((await call('bad')).error.message).toMatch(/"data" is taken.*"\.\.\/up" cannot name a folder/s);
});

test('a skill reads and writes its folders as granted, and no link leads out of them', async () => {
  const outside = makeProject({ 'docs/a.txt': 'one', 'private/key': 'canary' });
  const dir = makeProject(skill('work', SCRIPTED, ASKS), settings('work', { docs: `${outside}/docs`, out: './out' }));
  const { call } = await openProject(dir);
  const run = (code) => call('work', { code: START + code });
  const done = await run(`fs.mkdirSync(out + '/a/b', { recursive: true });
    fs.copyFileSync(docs + '/a.txt', out + '/a/b/c');
    fs.appendFileSync(out + '/a/b/c', ' two three');
    fs.truncateSync(out + '/a/b/c', 7);
    fs.chmodSync(out + '/a/b/c', 0o600);
    fs.renameSync(out + '/a/b/c', out + '/kept');
    fs.rmSync(out + '/a', { recursive: true });
    return [fs.readdirSync(out), Object.keys(context.folders)];`);
  expect(done.output ?? done.error).toEqual([['kept'], ['docs', 'out']]);
  expect(readFileSync(join(dir, 'out/kept'), 'utf8')).toBe('one two');

  symlinkSync(join(outside, 'private'), join(outside, 'docs/link'));
  symlinkSync(join(outside, 'private/key'), join(dir, 'out/link'));
  const before = statSync(join(outside, 'private/key'));
  const acts = [
    "writeFileSync(docs + '/a.txt', 'x')",
    "unlinkSync(docs + '/a.txt')",
    "readFileSync(docs + '/link/key')",
    "readFileSync(docs + '/../private/key')",
    "writeFileSync(out + '/link', 'x')",
    "truncateSync(out + '/link')",
    "readFileSync(out + '/../skillyard.yaml')",
    "renameSync(out, out + '-moved')",
    "symlinkSync('/etc', out + '/etc')",
  ];
  const { output } = await run(`try { fs.chmodSync(out + '/link', 0o777); } catch {}
    return [${acts.map((act) => `() => fs.${act}`).join()}].map((act) => { try { act(); } catch (error) { return error.code; } });`);
  expect(output).toEqual(acts.map(() => 'EACCES'));
  expect(statSync(join(outside, 'private/key'))).toMatchObject({ mode: before.mode, size: before.size });

  // A folder that is made anew gets a new process, and one that is swapped for a link is checked again.
  renameSync(join(outside, 'docs'), join(outside, 'earlier'));
  writeFiles(outside, { 'docs/b.txt': 'new' });
  expect((await run('return fs.readdirSync(docs)')).output).toEqual(['b.txt']);
  rmSync(join(dir, 'out'), { recursive: true });
  symlinkSync(join(dir, 'skills'), join(dir, 'out'));
  const { error } = await run('return 1');
  expect(error).toMatchObject({
    code: 'SKILL_UNAVAILABLE',
    message: expect.stringContaining('skills.work.folders.out'),
  });
  expect(error.message).not.toContain(dir);
});

test.skipIf(process.platform !== 'linux')(
  "a skill's programs have its folders, and their links lead nowhere",
  async () => {
    const outside = makeProject({ 'docs/a.txt': 'one', key: 'canary' });
    const manifest = { programs: ['sh'], filesystem: { ...ASKS.filesystem, data: true } };
    const { call, dir } = await startProject(
      skill('work', SCRIPTED, manifest),
      settings('work', { docs: `${outside}/docs`, out: 'out' }),
    );
    const script = `cp $docs/a.txt $out/a && chmod 751 $out/a && ln -s $docs/../key $data/link && mkfifo $data/pipe && cat $out/a
    cat $data/link || printf ' unread'; chmod 777 $data/link || printf ' unchanged'; rm $docs/a.txt || printf ' kept'`;
    const code = `return require('child_process').execSync(${JSON.stringify(script)}, { env: { ...process.env, ...context.folders } }).toString()`;
    const { output, error } = await call('work', { code });
    expect(output ?? error).toBe('one unread unchanged kept');
    expect(statSync(join(dir, 'out/a')).mode & 0o777).toBe(0o751);
  },
);

test.skipIf(process.platform !== 'linux')(
  'a folder that is swapped for a link after its check fails the launch',
  async () => {
    const top = makeProject({ 'real/a': '' });
    symlinkSync('real', join(top, 'swapped'));
    const sandbox = await openSandbox({
      stateDir: join(makeProject(skill('any', '')), '.skillyard'),
      mode: 'kernel',
      log() {},
    });
    onTestFinished(() => sandbox.close());
    const folders = [{ name: 'out', path: join(top, 'swapped'), access: 'write', fileBytes: 1 }];
    const { child } = sandbox.launch({ memoryMb: 64, folders });
    expect(await text(child.stderr)).toContain('replaced by a link');
  },
);

test.skipIf(process.platform !== 'linux')('a skill leaves no set-user-id file in a folder', async () => {
  const { call, dir } = await startProject(
    skill('work', SCRIPTED, ASKS),
    settings('work', { docs: 'docs', out: 'out' }),
    { 'docs/a': '' },
  );
  const code = `${START} return [0o4755, 0o2755, 0o755].map((mode) => {
    try { fs.openSync(out + '/' + mode.toString(8), 'w', mode); return 'made'; } catch (error) { return error.code; } });`;
  expect((await call('work', { code })).output).toEqual(['EPERM', 'EPERM', 'made']);
  expect(fs.readdirSync(join(dir, 'out'))).toEqual(['755']);
});

test('a skill cannot fill the disk of a folder that it may write', async () => {
  const { call, dir } = await startProject(
    skill('work', SCRIPTED, ASKS),
    settings('work', { docs: 'docs', out: 'out' }),
    { 'docs/a': '' },
  );
  const free = () => (fs.existsSync(join(dir, 'out/big')) ? 10 : 1e6);
  const disk = vi.spyOn(fs, 'statfsSync').mockImplementation(() => ({ bavail: free(), blocks: 1e6, bsize: 4096 }));
  syncBuiltinESMExports();
  onTestFinished(() => {
    disk.mockRestore();
    syncBuiltinESMExports();
  });
  const run = (code) => call('work', { code: START + code });
  const { error } = await run(`fs.writeFileSync(out + '/big', ''); ${FOREVER}`);
  expect(error).toMatchObject({ code: 'TOO_LARGE', message: expect.stringContaining('"out" is nearly full') });
  expect((await run("fs.writeFileSync(out + '/more', '')")).error.message).toContain('only read and delete');
  expect((await run("fs.rmSync(out + '/big'); return 1")).output).toBe(1);
  expect((await run("fs.writeFileSync(out + '/more', ''); return 2")).output).toBe(2);
});

test.skipIf(process.platform !== 'linux' || !PYTHON)(
  'a chmod that leaves a file open to others is logged',
  async () => {
    const data = { filesystem: { data: true } };
    const { call, logs } = await startProject(
      skill('node', SCRIPTED, data),
      pythonSkill('snake', scriptedPython(), data),
    );
    const scripts = {
      node: (mode) => `const fs = require('fs'), file = context.folders.data + '/key';
      fs.writeFileSync(file, '', { mode: 0o644 }); fs.chmodSync(file, ${mode}); return 1;`,
      snake: (mode) => `file = context.folders["data"] + "/key"
os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o644))
os.chmod(file, ${mode})
return 1`,
    };
    const warnings = () => logs.filter(({ message }) => message.includes('key stays open')).length;
    for (const [id, script] of Object.entries(scripts)) {
      const before = warnings();
      expect((await call(id, { code: script(0o644) })).output).toBe(1);
      expect(warnings()).toBe(before);
      await call(id, { code: script(0o600) });
      expect(warnings()).toBe(before + 1);
    }
  },
);

test.skipIf(!PYTHON)('a Python skill does ordinary file work, SQLite with its locks included', async () => {
  const { call } = await startProject(
    pythonSkill('work', scriptedPython(), { filesystem: { data: true, folders: { docs: 'read' } } }),
    settings('work', { docs: 'docs' }),
    { 'docs/a.txt': 'one two' },
  );
  const code = `import fcntl, shutil, sqlite3
data = context.folders["data"]
shutil.copy2(context.folders["docs"] + "/a.txt", data + "/a")
os.truncate(data + "/a", 3)
with open(data + "/a") as file:
    fcntl.flock(file, fcntl.LOCK_EX)
    text = file.read()
first, second = (sqlite3.connect(data + "/db", timeout=0, isolation_level=None) for _ in range(2))
mode = first.execute("PRAGMA journal_mode=WAL").fetchone()[0]
first.executescript("CREATE TABLE t (n); BEGIN IMMEDIATE; INSERT INTO t VALUES (7)")
try:
    second.execute("INSERT INTO t VALUES (8)")
except sqlite3.OperationalError as error:
    first.execute("COMMIT")
    return [text, mode, str(error), second.execute("SELECT n FROM t").fetchall()]`;
  const { output, error } = await call('work', { code });
  expect(output ?? error).toEqual(['one', 'wal', 'database is locked', [[7]]]);
});

test("no folder gives away the project's state, or what decides what runs", () => {
  const top = makeProject({
    'project/.skillyard/.gitignore': '*',
    'project/skills/own/skill.yaml': '',
    'project/notes/a': '',
    'other/.skillyard/.gitignore': '*',
    'team/linked/skill.yaml': '',
    'conf/settings.yaml': '',
    'inbox/a': '',
    'private/a': '',
  });
  const dir = join(top, 'project');
  mkdirSync(join(top, 'hops'));
  const links = {
    alias: dir,
    up: 'project/notes/..',
    'hops/team': '../team',
    'project/skills/team': '../../hops/team',
  };
  Object.assign(links, { 'project/skillyard.yaml': '../conf/settings.yaml', 'inbox/sub': '../private', to: 'private' });
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(top, path));
  const skills = { other: { folders: { inbox: '../inbox' } } };
  const project = { dir, stateDir: join(dir, '.skillyard'), settings: () => ({ ...DEFAULT_SETTINGS, skills }) };
  const check = (path, access) => () => checkFolder(project, { path, access });

  for (const path of ['.', '..', '/', '../alias', '../up', '.skillyard/data', '../other', '../conf', '/proc/self'])
    for (const access of ['read', 'write']) expect(check(path, access), path).toThrow(/holds|lies in/);
  const ownCode = [join(ROOT, 'dist/guest'), dirname(process.execPath)];
  for (const path of ['skills', 'skills/own/x', '../team', '../hops', '.git/hooks', 'node_modules/x', ...ownCode]) {
    expect(check(path, 'write'), path).toThrow('no skill may change');
    expect(check(path, 'read'), path).not.toThrow();
  }
  expect(check('../inbox/sub', 'read')).toThrow('by a link out of another granted folder');
  for (const path of ['notes', 'new/out', 'skills-out', '../to']) expect(check(path, 'write'), path).not.toThrow();
  expect(() => openFolder(project, { path: 'missing', access: 'read' })).toThrow('does not exist');
  expect(() => openFolder(project, { path: 'notes/a', access: 'write' })).toThrow('is a file');
});

test.skipIf(process.platform === 'win32')('a second mount of the project counts as the project', () => {
  const mounts = new Mounts(
    ['1 0 0:9 / / rw', '2 1 8:1 /home/my\\040work /docs rw', '3 1 8:1 /home/my\\040work/yard /project rw'].join('\n'),
  );
  expect(mounts.holds('/docs', '/project/.skillyard')).toBe(true);
  expect(mounts.holds('/project/skills', '/docs/yard/skills/a')).toBe(true);
  expect(mounts.holds('/docs/notes', '/project/.skillyard')).toBe(false);
});
