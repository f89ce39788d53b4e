import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { Cancellation } from '../../../src/core/cancellation.js';
import { openRuntime } from '../../../src/runtime/open-runtime.js';
import { skill } from '../../support/project.js';
import { hasPrograms, manualSkill, sharedProject, shellSkill, user } from './fixtures.js';

const SECRET = 'the-private-text';

describe.skipIf(!hasPrograms)('what a shell keeps apart', () => {
  const servers = {};
  const serve = async (name) => {
    const server = createServer((_, response) => response.end(`${name} ${++servers[name].requests}`));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    servers[name] = { server, requests: 0, host: `127.0.0.1:${server.address().port}` };
  };
  afterAll(() => Object.values(servers).forEach(({ server }) => server.close()));
  const project = sharedProject(async () => {
    await Promise.all([serve('allowed'), serve('other')]);
    return {
      'skillyard.yaml': stringify({
        roles: { staff: { allow: ['*'], deny: ['payroll'] } },
        files: { data_bytes: 4_000_000 },
        skills: { shell: { folders: { docs: 'docs', reports: 'reports' } } },
      }),
      'private.txt': SECRET,
      'docs/guide.txt': 'a guide',
      'reports/.keep': '',
      ...shellSkill({
        network_policy: { allowed_hosts: [servers.allowed.host] },
        filesystem: { folders: { docs: 'read', reports: 'write' } },
      }),
      ...shellSkill({ shell: { skills: ['open'] } }, 'narrow'),
      ...manualSkill('open', 'Open to all.', { 'notes.txt': 'open notes', '.env': SECRET }),
      ...manualSkill('payroll', 'For admins.', { 'rates.txt': SECRET }),
      ...skill('coded', `module.exports = () => '${SECRET}';`),
      'skills/coded/SKILL.md': 'A manual.',
    };
  });
  const { run, call } = project;
  const staff = (id, more) => user(id, { roles: ['staff'], ...more });
  const pathOf = async (caller, input) => (await run(caller, 'pwd', input)).stdout.trim();

  test('callers, tenants, anonymous sessions and named workspaces each have their own files', async () => {
    const ann = staff('ann');
    await run(ann, `echo ${SECRET} | tee mine ~/mine $TMPDIR/mine`);
    const [work, scratch] = [await pathOf(ann), (await run(ann, 'realpath $TMPDIR')).stdout.trim()];
    const visitor = (session) => ({
      id: 'anonymous',
      roles: [],
      door: 'http',
      anonymous: true,
      unrestricted: true,
      session,
    });
    await run(visitor('one'), `echo ${SECRET} > mine`);
    const others = [
      [staff('bob')],
      [staff('ann', { tenant: 'acme' })],
      [visitor('two')],
      [ann, { workspace: '../default' }],
    ];
    for (const [caller, input] of others) {
      const command = `cat mine ~/mine $TMPDIR/mine ${work}/mine ${scratch}/mine; ls .. ${work}; echo x > ${work}/mine`;
      expect(await run(caller, command, input)).toMatchObject({ exit_code: 1, stdout: '' });
    }
    expect((await run(ann, 'cat mine')).stdout).toBe(`${SECRET}\n`);
    expect((await call(visitor(undefined), { command: 'true' })).error.code).toBe('UNAUTHENTICATED');
    const files = [await project.upload(ann, 'a.txt', SECRET)];
    expect((await call(staff('bob'), { command: 'cat a.txt', files })).error.code).toBe('INVALID_INPUT');
  });

  test('a skill that the caller may not see is one that does not exist', async () => {
    const refusal = async (id) =>
      (await call(staff('cat'), { command: 'true', skill: id })).error.message.replace(id, 'ID');
    expect(await refusal('payroll')).toBe(await refusal('nowhere'));
    expect((await run(user('cat'), 'cat rates.txt', { skill: 'payroll' })).stdout).toBe(SECRET);
    // The same caller, with fewer roles and the workspace still warm.
    const copy = (await run(user('cat'), 'echo $SKILL_DIR', { skill: 'payroll' })).stdout.trim();
    expect((await run(staff('cat'), `cat rates.txt ${copy}/rates.txt`)).stdout).toBe('');
    const narrow = await call(user('cat'), { command: 'true', skill: 'payroll' }, { skill: 'narrow' });
    expect(narrow.error.message).toContain('shell.skills');
  });

  test("a command reads no hidden file, no skill's code, and nothing of the project or the host", async () => {
    vi.stubEnv('HOST_TOKEN', SECRET);
    const paths = [
      'private.txt',
      'skillyard.yaml',
      'skills/payroll/rates.txt',
      'skills/open/.env',
      'skills/coded/index.js',
    ];
    const reads = paths.map((path) => `cat ${join(project.dir, path)}`).join('; ');
    const command = `cat notes.txt .env $SKILL_DIR/.env; ${reads}; ls ${project.dir}/.skillyard; env | grep ${SECRET}`;
    expect((await run(staff('dan'), command, { skill: 'open' })).stdout).toBe('open notes');
    expect((await run(staff('dan'), 'ls', { skill: 'coded' })).stdout).toBe('SKILL.md\n');
  });

  test('the host follows no link that a command leaves', async () => {
    const [eve, outside] = [staff('eve'), join(project.dir, 'private.txt')];
    const left = await run(eve, `ln -s ${outside} in.txt; ln -s ${project.dir} folder; mkfifo pipe`);
    expect(left).toMatchObject({ exit_code: 0, files: [] });
    const files = [await project.upload(eve, 'in.txt', 'new')];
    expect((await run(eve, 'cat in.txt', { files })).stdout).toBe('new');
    expect(readFileSync(outside, 'utf8')).toBe(SECRET);
  });

  test('it reaches the hosts and folders that it was given, and is told of a refusal', async () => {
    const get = ({ host }) =>
      run(staff('fay'), `node -e 'fetch("http://${host}").then((r) => r.text()).then(console.log)'`);
    expect((await get(servers.allowed)).stdout).toBe('allowed 1\n');
    const refused = await get(servers.other);
    expect(refused.exit_code).toBe(1);
    expect(refused.notes.join()).toContain(`allowed_hosts: ["${servers.other.host}"]`);
    expect(servers.other.requests).toBe(0);
    const copied = await run(staff('fay'), 'cp $FOLDER_DOCS/guide.txt $FOLDER_REPORTS && touch $FOLDER_DOCS/new');
    expect(copied.exit_code).toBe(1);
    expect(readFileSync(join(project.dir, 'reports/guide.txt'), 'utf8')).toBe('a guide');
    expect(readdirSync(join(project.dir, 'docs'))).toEqual(['guide.txt']);
  });

  test('a second host finds the same workspace, and takes turns with the first', async () => {
    const gus = staff('gus');
    await run(gus, 'echo 0 > n');
    const second = await project.open();
    onTestFinished(() => second.close());
    const input = { command: 'read n < n; sleep 0.05; echo $((n + 1)) > n' };
    await Promise.all([1, 2, 3].flatMap(() => [call(gus, input), second.call({ skill: 'shell', input, caller: gus })]));
    expect((await run(gus, 'cat n')).stdout).toBe('6\n');
  });

  test('a long command reports progress, and ends with its call', async () => {
    const [hal, cancellation] = [staff('hal'), new Cancellation()];
    let pid;
    const onProgress = ({ message }) => /^\d+$/.test(message) && ((pid = message), cancellation.cancel('cancelled'));
    const result = await call(hal, { command: 'sleep 1000 & echo $!; wait' }, { cancellation, onProgress });
    expect(result.ok).toBe(false);
    await vi.waitFor(() => expect(existsSync(`/proc/${pid}/cwd`)).toBe(false));
    expect((await run(hal, 'echo next')).stdout).toBe('next\n');
  });

  test('a full workspace can only be read and emptied', async () => {
    const ida = staff('ida');
    const fill = await call(ida, { command: 'for n in 1 2 3; do head -c 2000000 /dev/zero > big$n; done' });
    expect(fill.error).toMatchObject({ code: 'TOO_LARGE', message: expect.stringContaining('files.data_bytes') });
    expect((await run(ida, 'echo x > more')).exit_code).toBe(1);
    expect((await run(ida, 'rm big*')).exit_code).toBe(0);
    expect((await run(ida, 'echo x > more')).exit_code).toBe(0);
    const hidden = await call(ida, {
      command: 'for n in 1 2 3; do head -c 2000000 /dev/zero > ~/big$n; done; sleep 100',
    });
    expect(hidden.error.code).toBe('TOO_LARGE');
    expect((await run(staff('jo'), 'yes')).notes.join()).toContain('stopped for printing');
  });

  test('an unused workspace expires, even if its caller never comes back', async () => {
    const age = async (caller) => {
      await run(caller, 'touch old');
      const work = await pathOf(caller);
      utimesSync(join(dirname(work), 'lock'), 0, 0);
      return work;
    };
    await age(staff('kim'));
    expect((await run(staff('kim'), 'ls; echo x > new; ls')).stdout).toBe('new\n');
    const abandoned = await age(staff('lee'));
    const restarted = await project.open();
    onTestFinished(() => restarted.close());
    const { output } = await restarted.call({ skill: 'shell', input: { command: 'ls' }, caller: staff('kim') });
    expect(output.stdout).toBe('new\n');
    // The caller's whole data folder goes with its last workspace.
    await vi.waitFor(() => expect(existsSync(join(abandoned, '../../..'))).toBe(false), { timeout: 20_000 });
    expect((await run(staff('lee'), 'ls; echo back')).stdout).toBe('back\n');
  });

  test('a server whose shell nobody calls removes the expired workspaces, and no other', async () => {
    const [old, fresh] = [await pathOf(staff('max')), await pathOf(staff('max'), { workspace: 'a' })];
    utimesSync(join(dirname(old), 'lock'), 0, 0);
    const server = await openRuntime({ dir: project.dir, log() {}, longLived: true });
    onTestFinished(() => server.close());
    await vi.waitFor(() => expect(existsSync(dirname(old))).toBe(false), { timeout: 20_000 });
    expect(existsSync(fresh)).toBe(true);
  });
});
