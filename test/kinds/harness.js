import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';
import { DEFAULT_SETTINGS } from '../../src/config/settings.js';
import { Attempt } from '../../src/core/attempt.js';
import { Cancellation } from '../../src/core/cancellation.js';
import { createCodeRunner } from '../../src/kinds/code/code-runner.js';
import { code as codeKind } from '../../src/kinds/code/kind.js';
import { openSandbox } from '../../src/sandbox/confine/open-sandbox.js';
import { createMemoryCache } from '../../src/store/cache.js';
import { makeProject } from '../support/project.js';
import { PYTHON } from '../support/python.js';

// One for all the tests of a file, so that the sandbox is probed once.
const stateDir = mkdtempSync(join(tmpdir(), 'skillyard-test-'));
afterAll(() => rmSync(stateDir, { recursive: true, force: true }));

/** A code runner on the real sandbox, without the call path, so that no retry hides what it does. */
export function startRunner({ limits = {}, keepSpares = false } = {}) {
  let sandbox;
  const logs = [];
  const log = (entry) => logs.push(entry);
  const children = [];
  const alive = () => children.filter((child) => child.exitCode === null && child.signalCode === null);
  const peak = { processes: 0 };
  const settings = { ...DEFAULT_SETTINGS, limits: { ...DEFAULT_SETTINGS.limits, ...limits } };
  const runner = createCodeRunner({
    async openSandbox() {
      sandbox = await openSandbox({ stateDir, mode: 'kernel', log });
      return {
        provePython: (executable) => sandbox.provePython(executable),
        launch(options) {
          const confined = sandbox.launch(options);
          children.push(confined.child);
          peak.processes = Math.max(peak.processes, alive().length);
          return confined;
        },
      };
    },
    settings: () => settings,
    cache: createMemoryCache({ maxBytes: settings.limits.cache_bytes }),
    log,
    keepSpares,
  });
  onTestFinished(() => runner.close().then(() => sandbox?.close()));
  let calls = 0;
  /** `result` gives `{ output }` or `{ error, code }`. */
  const begin = (skill, input = {}, { secrets, alone, waitUntil = performance.now() + 30_000, ...fields } = {}) => {
    const call = {
      id: `call-${++calls}`,
      traceId: `trace-${calls}`,
      caller: { id: 'operator', roles: ['admin'], door: 'library' },
      priority: 50,
      cancellation: new Cancellation(),
      inputJson: JSON.stringify(input),
      attempts: 1,
      attempt: Object.assign(new Attempt(alone), { secrets, waitUntil }),
      ...fields,
    };
    const result = runner
      .run(skill, call)
      .then(({ ok, output, error }) => (ok ? { output } : { error, code: error.code }));
    return { call, result };
  };
  const run = (...args) => begin(...args).result;
  const printed = (text) => logs.filter(({ message }) => message.includes(text));
  return { runner, begin, run, logs, printed, children, alive, peak };
}

/** `files` is the text of index.js, or a map whose first file is the entry. */
export function makeSnapshot(files) {
  const all = typeof files === 'string' ? { 'index.js': files } : files;
  const path = makeProject({ 'package.json': '{}' }, all);
  const snapshot = {
    digest: path,
    sourceDigest: path,
    path,
    entry: Object.keys(all)[0],
    python: 'main.py' in all ? PYTHON.executable : undefined,
    pins: 0,
    pin() {
      snapshot.pins++;
      return () => snapshot.pins--;
    },
  };
  return snapshot;
}

export function makeSkill(files, { id = 'tested', config = {}, hosts = [], limits, ...manifest } = {}) {
  const sideEffect = manifest.side_effect ?? true;
  const code = {
    ready: makeSnapshot(files),
    problems: [],
    prepare: async () => code.ready,
    reportLoaded(snapshot) {
      code.lastGood = snapshot;
    },
    reportFailed(snapshot, problem) {
      code.problems.push(problem);
      code.ready = code.lastGood ?? snapshot;
      return code.ready !== snapshot;
    },
  };
  return {
    id,
    version: '1.0.0',
    folder: `skills/${id}`,
    config,
    traits: codeKind.traits,
    stated: [],
    allowedHosts: hosts,
    code,
    manifest: {
      timeout_ms: 30_000,
      side_effect: sideEffect,
      cache: 'caller',
      dependencies: [],
      required_secrets: [],
      filesystem: { scratch: false },
      network_policy: { allowed_hosts: hosts, timeout_ms: 5000 },
      limits: { memory_mb: 128, queue_timeout_ms: 30_000, calls_per_process: sideEffect ? 1 : 64, ...limits },
      ...manifest,
    },
  };
}

/** A skill that runs `input.code` as the body of an async function, and otherwise gives its process id. */
export const SCRIPTED = `
const AsyncFunction = (async () => {}).constructor;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
module.exports = ({ code = 'return process.pid' }, context) =>
  new AsyncFunction('context', 'require', 'sleep', code)(context, require, sleep);`;

export const FOREVER = 'await new Promise(() => {});';

export const WAIT = { timeout: 20_000, interval: 5 };
