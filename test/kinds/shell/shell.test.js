import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hasPrograms, manualSkill, sharedProject, shellSkill, user } from './fixtures.js';

const UPPER = '#!/bin/sh\ntr a-z A-Z < "$1" > "$2"; cat assets/footer.txt >> "$2"\n';

describe.skipIf(!hasPrograms)('a shell', () => {
  const project = sharedProject({
    ...shellSkill(),
    ...manualSkill('upper', 'Run `scripts/upper.sh IN OUT`, `tools/upper/scripts/upper.sh` or `sh upper.sh`.', {
      'scripts/upper.sh': UPPER,
      'assets/footer.txt': 'The end\n',
    }),
  });
  const { run } = project;
  const ann = user('ann');

  test('gives the status and both streams, and keeps files but no variables', async () => {
    expect(await run(ann, 'A=1; echo kept > a.txt; cd /; echo out; echo err >/dev/stderr; exit 3')).toEqual({
      exit_code: 3,
      stdout: 'out\n',
      stderr: 'err\n',
      files: [{ path: 'a.txt', ref: expect.any(String), size: 5 }],
    });
    expect(await run(ann, 'cat a.txt - ; echo "[$A]"')).toMatchObject({ stdout: 'kept\n[]\n', files: [] });
    expect((await run(ann, 'if')).exit_code).toBe(2);
    expect((await run(ann, 'set -e; false; echo on')).stdout).toBe('');
  });

  test('cuts long output visibly, and keeps the whole as a file', async () => {
    const { stdout, files } = await run(ann, 'seq 100000');
    expect(stdout).toMatch(/^1\n2\n.*\[… \d+ bytes cut\. All 588895 are in stdout-\S+\.txt\.\].*\n100000\n$/s);
    expect(stdout.length).toBeLessThan(31_000);
    const whole = Array.from({ length: 100_000 }, (_, at) => `${at + 1}\n`).join('');
    expect(await project.read(ann, files[0].ref)).toBe(whole);
  });

  test('lets the calls to one workspace take turns', async () => {
    await run(ann, 'echo 0 > n');
    const add = () => run(ann, 'read n < n; sleep 0.01; echo $((n + 1)) | tee n');
    const outputs = await Promise.all(Array.from({ length: 5 }, add));
    expect(outputs.map(({ stdout }) => Number(stdout)).sort()).toEqual([1, 2, 3, 4, 5]);
  });

  test('ends what a command leaves running', async () => {
    const { stdout } = await run(ann, 'nohup setsid sleep 1000 & echo $!');
    expect(stateOf(stdout.trim())).toMatch(/^(Z|gone)$/);
  });

  test('stops a command at its time, with what it had printed, and goes on', async () => {
    const stopped = await run(ann, 'echo begun; sleep 1000', { timeout_ms: 500 });
    expect(stopped).toMatchObject({ exit_code: 124, timed_out: true, stdout: 'begun\n' });
    expect((await run(ann, 'kill -9 $$; sleep 1000')).exit_code).toBe(137);
    expect((await run(ann, 'echo again')).stdout).toBe('again\n');
  });

  test("runs a skill's paths as written, on the caller's files, and leaves the skill as it was", async () => {
    const bob = user('bob');
    const files = [await project.upload(bob, 'in 一.txt', 'hello\n')];
    const made = await run(bob, 'scripts/upper.sh "in 一.txt" out.txt', { skill: 'upper', files });
    expect(made).toMatchObject({ exit_code: 0, files: [{ path: 'out.txt' }] });
    expect(await project.read(bob, made.files[0].ref)).toBe('HELLO\nThe end\n');
    for (const script of ['tools/upper/scripts/upper.sh', 'sh upper.sh'])
      expect((await run(bob, `${script} out.txt again.txt`, { skill: 'upper' })).exit_code).toBe(0);

    const changes = ['echo x >> scripts/upper.sh', 'rm scripts/upper.sh', 'touch assets/new', 'chmod 0 SKILL.md'];
    for (const change of changes) expect((await run(bob, change, { skill: 'upper' })).exit_code, change).toBe(1);
    expect(readFileSync(join(project.dir, 'skills/upper/scripts/upper.sh'), 'utf8')).toBe(UPPER);
    expect((await run(bob, 'ls -A')).stdout).toBe('again.txt\nin 一.txt\nout.txt\n');
  });

  test("lets a command write in a skill's folder that it enters, and gives those files back", async () => {
    const cat = user('cat');
    const files = [await project.upload(cat, 'in.txt', 'hello')];
    const made = await run(cat, 'cd scripts/ && cp ../in.txt out.txt && ls', { skill: 'upper', files });
    expect(made).toMatchObject({ exit_code: 0, stdout: 'out.txt\nupper.sh\n', files: [{ path: 'scripts/out.txt' }] });
    const fromRoot = await run(cat, 'cd tools/upper && scripts/upper.sh ../../in.txt o', { skill: 'upper' });
    expect(await project.read(cat, fromRoot.files[0].ref)).toBe('HELLOThe end\n');
    expect((await run(cat, 'cd assets; echo x >> footer.txt', { skill: 'upper' })).exit_code).toBe(1);
    const left = await run(cat, 'find . -mindepth 1 | sort | xargs');
    expect(left.stdout).toBe('./in.txt ./scripts ./scripts/out.txt ./tools ./tools/upper ./tools/upper/o\n');
  });

  test("makes a copy of a skill's folder real files, which last", async () => {
    const dan = user('dan');
    const command = 'cp -r assets a && cp -a assets b && cp -r -- assets c && ln -s a l && cp -r l m';
    const { files } = await run(dan, command, { skill: 'upper' });
    expect(files.map(({ path }) => path).sort()).toEqual(['a/footer.txt', 'b/footer.txt', 'c/footer.txt']);
    expect((await run(dan, 'echo more >> a/footer.txt; cat a/footer.txt; readlink m')).stdout).toBe(
      'The end\nmore\na\n',
    );
    const entered = await run(dan, 'cd assets && cp -r . ../d', { skill: 'upper' });
    expect(entered.files.map(({ path }) => path)).toEqual(['d/footer.txt']);
  });

  test('gives programs a folder for their locks, and explains a refused /tmp whatever the exit code', async () => {
    const { stdout, notes } = await run(
      ann,
      'mkdir "${XDG_RUNTIME_DIR:?}/locks" && echo made; touch /tmp/skillyard-$$; true',
    );
    expect(stdout).toBe('made\n');
    expect(notes.join()).toContain('Use $TMPDIR');
  });

  test("keeps the workspace's own folder of a name that the skill has too", async () => {
    const bob = user('bob');
    await run(bob, 'mkdir scripts assets; echo mine > scripts/own; echo Mine > assets/footer.txt');
    const { stdout, notes } = await run(bob, 'scripts/upper.sh scripts/own o; cat o', { skill: 'upper' });
    expect(stdout).toBe('MINE\nMine\n');
    expect(notes.join()).toContain('assets/footer.txt');
    expect((await run(bob, 'ls scripts')).stdout).toBe('own\n');
  });
});

function stateOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ')[1][0];
  } catch {
    return 'gone';
  }
}
