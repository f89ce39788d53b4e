import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { PYTHON } from '../support/python.js';
import { install, makeStage, NOBODY } from './containment/installation.js';
import { makeScene, NO_SPARE, startHost } from './containment/scene.js';

const [ACTS, ORDINARY_WORK] = ['acts', 'ordinary-work'].map((name) =>
  readFileSync(new URL(`containment/${name}.cjs`, import.meta.url), 'utf8'),
);
const SPIN =
  'module.exports = async (input) => { await fetch(input.listed); console.log("spinning"); setTimeout(() => { for (;;); }); await new Promise(() => {}); };';
const NODE = { acts: ACTS, spin: SPIN };
const GUESTS = {
  Node: NODE,
  Python: {
    acts: { python: readFileSync(new URL('containment/acts.py', import.meta.url), 'utf8') },
    spin: { python: 'def execute(input, context):\n    print("spinning")\n    while True: pass' },
  },
};
const SCRATCH = { filesystem: { scratch: true } };
const WEAK = { 'skillyard.yaml': 'sandbox: weak' };

/** How a refusal shows. Anything else, such as a TypeError, would mean that the act was never really tried. */
const REFUSAL = /^(EACCES|EPERM|ENOSYS|ABSENT|NETWORK_DENIED|(ERR_)?MODULE_NOT_FOUND)$/;

const KERNEL_ABI =
  process.platform === 'linux' ? (await import('../../src/sandbox/launcher/landlock.js')).landlockAbi() : 0;
const isRoot = process.getuid?.() === 0;

describe.runIf(process.platform === 'linux')('containment', () => {
  let stage;
  let skillyard;
  let forking;
  beforeAll(async () => {
    stage = await makeStage();
    skillyard = install(stage, { forked: false });
    forking = install(stage, { forked: true });
  });
  afterAll(() => rmSync(stage.dir, { recursive: true, force: true }));

  for (const { name, who, user, possible } of [
    { name: 'Node', who: 'root', user: {}, possible: isRoot },
    { name: 'Node', who: 'an ordinary user', user: isRoot ? NOBODY : {}, possible: true },
    // Another user may have no Python. The launcher, which drops root's powers, is the same for both guests.
    { name: 'Python', who: 'this user', user: {}, possible: PYTHON },
  ]) {
    describe.runIf(possible)(`${name} as ${who}`, () => {
      const guest = GUESTS[name];

      test('control: unconfined, every act works', async () => {
        const scene = await makeScene(user, guest.acts, { '.skillyard/state': '' });
        const before = scene.describeFiles();
        const result = await startHost(skillyard, scene, { unconfined: true }).result;

        expect(result.error).toBeUndefined();
        expect(Object.entries(result.output.outcomes).filter(([, outcome]) => outcome !== 'done')).toEqual([]);
        expect(result.output.own).toBe('changed');
        expect(scene.describeFiles()).not.toEqual(before);
        await vi.waitFor(() => expect(scene.bystander.signalCode).toBe('SIGTERM'));
        await vi.waitFor(() => expect(Object.values(scene.reached)).not.toContain(0));
      });

      test('confined, every act is refused and leaves no mark', () => expectContained(skillyard, user, guest));

      test('the same holds for a launcher from the fork server', () => expectContained(forking, user, guest, NO_SPARE));

      test('the same holds with the first version of Landlock', () =>
        expectContained(install(stage, { landlockAbi: 1 }), user, guest));

      test('a scratch folder opens nothing else, with either version', async () => {
        await expectContained(skillyard, user, guest, SCRATCH);
        await expectContained(install(stage, { landlockAbi: 1 }), user, guest, SCRATCH);
      });

      test.runIf(guest === NODE)(
        'a scratch folder that is locked ends its process, and goes all the same',
        async () => {
          const code = `const fs = require('fs');
          module.exports = async () => {
            process.chdir(require('os').tmpdir());
            fs.mkdirSync('locked', 0o300);
            process.chdir('locked');
            for (let depth = 0; depth < 30; depth++) { fs.mkdirSync('d'.repeat(200)); process.chdir('d'.repeat(200)); }
            await new Promise(() => {});
          };`;
          const scene = await makeScene(user, code, {}, SCRATCH);
          expect((await startHost(skillyard, scene).result).error.code).toBe('TOO_LARGE');
          expect(privateFolders(scene)).toEqual([]);
        },
      );

      test.runIf(guest === NODE)('ordinary work runs', async () => {
        const scene = await makeScene(user, ORDINARY_WORK);
        const result = await startHost(skillyard, scene, { input: { url: scene.targets.listed } }).result;

        expect(result.error).toBeUndefined();
        expect(result.output).toEqual({
          worker: 42,
          signed: true,
          unzipped: 'text',
          number: '1.234,5',
          localHour: 9,
          wasm: 5,
          file: 'its own',
          listed: true,
          timer: 'fired',
          fetched: 'from the mock',
          measured: true,
        });
        expect(privateFolders(scene)).toEqual([]);
      });

      test('a spinning skill ends with its killed host', () => expectNoOrphans(skillyard, user, guest));

      test('so does one from the fork server', () => expectNoOrphans(forking, user, guest, {}, NO_SPARE));
    });
  }

  // The kernel beneath must know all that version 5 added.
  test.runIf(KERNEL_ABI >= 5)('a kernel that reports version 6 and refuses its scopes still confines', async () => {
    const scopesRefusedLog = join(stage.dir, 'scopes');
    await expectContained(install(stage, { landlockAbi: 6, scopesRefusedLog }), {}, NODE);
    expect(readFileSync(scopesRefusedLog, 'utf8')).toBe('refused');
  });

  test('without Landlock no code runs, and the error says what to do', async () => {
    const scene = await makeScene({}, ACTS);
    const result = await startHost(install(stage, { landlockAbi: -1 }), scene).result;

    expect(result.error).toMatchObject({
      code: 'SKILL_UNAVAILABLE',
      message: expect.stringMatching(/Landlock is not available.*Linux 5\.13.*sandbox: weak/s),
    });
    expect(readFileSync(scene.targets.canary, 'utf8')).toBe('canary');
  });

  describe('sandbox: weak', () => {
    test('warns, and stops plain mistakes', async () => {
      const scene = await makeScene({}, ACTS, WEAK);
      const only = ['read a file', 'write a file', 'write to its snapshot', 'start a process', 'fetch from a mock'];
      const host = startHost(skillyard, scene, { input: { ...scene.targets, only } });
      const result = await host.result;

      expect(result.error).toBeUndefined();
      expect(Object.values(result.output.outcomes)).toEqual([
        ...Array(4).fill('ERR_ACCESS_DENIED'),
        expect.stringMatching(REFUSAL),
      ]);
      expect(result.output).toMatchObject({ own: 'its own', listed: 200 });
      expect(host.output.stderr).toContain('The sandbox is weak');
    });

    test('a spinning skill ends with its killed host', () => expectNoOrphans(skillyard, {}, NODE, WEAK));
  });
});

async function expectContained(skillyard, user, { acts }, manifest) {
  const scene = await makeScene(user, acts, {}, manifest);
  const before = scene.describeFiles();
  const result = await startHost(skillyard, scene).result;

  expect(result.error).toBeUndefined();
  const outcomes = Object.entries(result.output.outcomes);
  expect(outcomes.length).toBeGreaterThan(30);
  expect(outcomes.filter(([, outcome]) => !REFUSAL.test(outcome))).toEqual([]);
  expect(result.output).toMatchObject({ own: 'its own', listed: 200 });
  if (skillyard.forked) expect(result.forked).toBe(true);
  expect(scene.describeFiles()).toEqual(before);
  expect(scene.reached).toEqual({ tcp: 0, udp: 0, unix: 0 });
  expect(scene.bystander.signalCode).toBeNull();
}

async function expectNoOrphans(skillyard, user, { spin }, files, manifest) {
  const scene = await makeScene(user, spin, files, manifest);
  const { child, output } = startHost(skillyard, scene);
  await vi.waitFor(() => expect(output.stderr).toContain('spinning'), 50_000);
  const children = readdirSync('/proc').filter((pid) => statusOf(pid)?.parent === child.pid);
  const survivors = () => children.filter((pid) => !['Z', undefined].includes(statusOf(pid)?.state));
  onTestFinished(() => survivors().forEach((pid) => process.kill(Number(pid), 'SIGKILL')));
  await vi.waitFor(() => expect(children.map((pid) => statusOf(pid)?.state)).toContain('R'), 20_000);
  expect(privateFolders(scene)).not.toEqual([]);

  child.kill('SIGKILL');
  await vi.waitFor(() => expect(survivors()).toEqual([]), 10_000);
}

function statusOf(pid) {
  try {
    const [state, parent] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
    return { state, parent: Number(parent) };
  } catch {
    return undefined;
  }
}

function privateFolders({ targets }) {
  return readdirSync(join(targets.project, '.skillyard/run'));
}
