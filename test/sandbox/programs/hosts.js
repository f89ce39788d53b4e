import { fork, spawnSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { chownSync, cpSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe } from 'vitest';
import { stringify } from 'yaml';
import { skill, writeFiles } from '../../support/project.js';
import { until } from '../../support/until.js';
import { install, makeStage, NOBODY } from '../containment/installation.js';
import { EXIT } from '../containment/scene.js';

export const PYTHON = '/usr/bin/python3';
const PATH = '/usr/local/bin:/usr/bin:/bin';
/** A skill that runs a line of bash in its scratch folder, among the files that it is given. */
const RUN_BASH = `const { execFile } = require('node:child_process');
const fs = require('node:fs');
const cwd = require('node:os').tmpdir();
module.exports = ({ script, files }) => new Promise((resolve, reject) => {
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(cwd + '/' + name, text);
  execFile('bash', ['-ec', script], { cwd }, (error, stdout, stderr) => error ? reject(error) : resolve({ stdout, stderr }));
});`;
const isRoot = process.getuid?.() === 0;

/** Two modes cover both users and both ends of Landlock. `ALL_SANDBOX_MODES=1` adds the other two pairings. */
const MODES = [
  { name: 'as the current user' },
  { name: 'as an ordinary user at Landlock ABI 1', user: isRoot ? NOBODY : undefined, maxLandlockAbi: 1 },
  ...(process.env.ALL_SANDBOX_MODES
    ? [
        { name: 'as an ordinary user', user: NOBODY, skip: !isRoot },
        { name: 'as root at Landlock ABI 1', maxLandlockAbi: 1, skip: !isRoot },
      ]
    : []),
];

export function installed(...programs) {
  return programs.every((name) => spawnSync('/bin/sh', ['-c', `command -v ${name}`], { env: { PATH } }).status === 0);
}

/** Declares the same tests for each user and Landlock version. `declare` gets the `Host` that they share. */
export function inEachMode(declare) {
  const shared = {};
  describe.skipIf(process.platform !== 'linux')('programs', () => {
    beforeAll(async () => {
      shared.stage = await makeStage();
      shared.script = install(shared.stage).host;
      cpSync(new URL('host.js', import.meta.url), shared.script);
      shared.firstAbi = join(dirname(shared.script), 'first-abi.js');
      cpSync(new URL('first-abi.js', import.meta.url), shared.firstAbi);
      return () => rmSync(shared.stage.dir, { recursive: true, force: true });
    });
    for (const mode of MODES) {
      describe.skipIf(mode.skip)(mode.name, () => {
        const host = new Host(shared, mode);
        afterAll(() => host.close());
        declare(host);
      });
    }
  });
}

/** The ids of a group's processes that have not ended. */
export function running(group) {
  return readdirSync('/proc').filter((pid) => {
    try {
      const [state, , itsGroup] = readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ').at(-1).split(' ');
      return /^\d/.test(pid) && Number(itsGroup) === group && state !== 'Z';
    } catch {
      return false;
    }
  });
}

class Host {
  #shared;
  #mode;
  #process;
  #events = new EventEmitter();
  #lastId = 0;

  constructor(shared, mode) {
    this.#shared = shared;
    this.#mode = mode;
    this.user = mode.user;
  }

  get node() {
    return realpathSync(this.#shared.stage.node);
  }

  get nodePlace() {
    return dirname(dirname(this.node));
  }

  get process() {
    const { script, stage, firstAbi } = this.#shared;
    const execArgv = this.#mode.maxLandlockAbi === 1 ? ['--import', firstAbi] : [];
    this.#process ??= fork(script, { ...this.user, execPath: stage.node, execArgv, cwd: stage.dir, env: {} }).on(
      'message',
      ({ id, event, value }) => this.#events.emit(`${id} ${event}`, value),
    );
    return this.#process;
  }

  /** Another host of the same user. */
  sibling() {
    return new Host(this.#shared, this.#mode);
  }

  /** A new folder that belongs to the host's user. */
  folder(files = {}) {
    const folder = realpathSync(mkdtempSync(join(this.#shared.stage.dir, 'f')));
    return this.#fill(folder, files);
  }

  #fill(folder, files) {
    writeFiles(folder, files);
    const { uid, gid } = this.user ?? { uid: -1, gid: -1 };
    for (const name of ['', ...readdirSync(folder, { recursive: true })]) chownSync(join(folder, name), uid, gid);
    return folder;
  }

  /** `command` is a line of bash, or an argv. */
  start(command, { files, folder = this.folder(files), ...options } = {}) {
    const id = ++this.#lastId;
    const send = (action, rest) => this.process.send({ id, action, ...rest });
    const next = async (event) => (await once(this.#events, `${id} ${event}`))[0];
    const output = { stdout: '', stderr: '' };
    for (const name of Object.keys(output)) this.#events.on(`${id} ${name}`, (text) => (output[name] += text));
    const argv = typeof command === 'string' ? ['/bin/bash', '-ec', command] : command;
    send('start', { argv, folder, ...options });
    return {
      folder,
      pid: next('pid'),
      ended: next('ended').then((end) => ({ ...end, ...output, folder })),
      write: (text) => send('write', { text }),
      ask: (action) => send(action) && next(action),
      printed: (pattern) => until(() => pattern.exec(output.stdout)),
    };
  }

  run(command, options) {
    return this.start(command, options).ended;
  }

  /** What it printed. Throws unless it succeeded. */
  async output(command, options) {
    const end = await this.run(command, options);
    if (end.status !== 0)
      throw new Error(`It ended with ${end.signal ?? end.status}. ${end.reason ?? ''}\n${end.stderr}`);
    return end.stdout.trim();
  }

  /** Calls a real skill that runs `script`. Gives what it printed, and throws unless it succeeded. */
  async runInSkill(script, { files = {}, programs = ['bash'], allowed = [], places = [], names, ...more } = {}) {
    const { dir = this.folder(), readable, writable, forked } = more;
    const manifest = {
      programs,
      side_effect: false,
      retry_policy: { max_attempts: 1 },
      timeout_ms: 120_000,
      limits: { memory_mb: 1024 },
      network_policy: { allowed_hosts: allowed },
      filesystem: { folders: { ...(readable && { readable: 'read' }), ...(writable && { writable: 'write' }) } },
    };
    const settings = { programs: { places }, skills: { run: { folders: { readable, writable } } } };
    this.#fill(dir, {
      ...skill('run', RUN_BASH, manifest),
      ...(forked && EXIT),
      'skillyard.yaml': stringify(settings),
    });
    const id = ++this.#lastId;
    this.process.send({ id, action: 'call', dir, names, forked, input: { script, files } });
    const [{ result, landlockAbi }] = await once(this.#events, `${id} called`);
    if (landlockAbi > (this.#mode.maxLandlockAbi ?? Infinity)) throw new Error(`Landlock was at ABI ${landlockAbi}.`);
    if (!result.ok) throw new Error(result.error.message);
    if (forked && !result.forked) throw new Error('A launcher was spawned.');
    return result.output;
  }

  async outputOfSkill(script, options) {
    return (await this.runInSkill(script, options)).stdout.trim();
  }

  async close() {
    if (!this.#process?.connected) return;
    this.#process.disconnect();
    await once(this.#process, 'exit');
  }
}
