import { posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import * as z from 'zod';
import { SHARED } from '../../build/entry.js';
import { type Files, SCRIPT } from '../../build/source.js';
import type { JsonObject } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import type { Counters } from './coverage.js';
import { caseOf } from './examples.js';
import { asFile, type Fixture } from './fixture.js';
import { Script } from './network/script.js';
import { CONFTEST, PYTHON_TEST, pythonRun } from './python-tests.js';
import type { TestCase } from './report.js';
import type { Subject } from './subjects.js';
import type { Outcome, TestProject } from './test-project.js';

/** The code of a skill that runs one test file, and the input to call it with. */
export interface TestRun {
  files: Files;
  entry: string;
  input: JsonObject;
}

const TEST_FILE = /^test(\/[^/]+)?(?<!\.d)\.[cm]?[jt]s$|\.test\.[cm]?[jt]s$/;
const OTHER_RUNNER = /\b(?:from|require\(|import\(?)\s*['"](vitest|@jest\/globals|mocha|ava)['"]/;
const TESTING_IMPORT = /(\b(?:from|require\(|import\(?)\s*)['"]skillyard\/testing['"]/g;
const [ENTRY, RUNNER, TESTING] = ['skillyard-entry.mjs', 'skillyard-runner.mjs', 'skillyard-testing.cjs'];
const TIMEOUT_MS = 60_000;
/** The runner's own share of the heap. */
const RUNNER_MB = 32;

const ranTests = z.array(
  z.object({
    name: z.string(),
    status: z.enum(['passed', 'failed', 'skipped']),
    message: z.string().optional(),
    ms: z.number(),
  }),
);

/** Runs each of the skill's test files as the entry of a skill with the same confinement. */
export async function runTestFiles(project: TestProject, subject: Subject, counters: Counters): Promise<TestCase[]> {
  const cases: TestCase[] = [];
  let files: Files | undefined;
  const runFile = async (file: string, run: TestRun): Promise<void> => {
    const script = new Script({}, subject.files);
    const outcome = await project.session(fixtureFor(run, subject), { intercept: counters.intercept }, (session) =>
      session.call({ skill: subject.manifest.id, input: run.input }, script),
    );
    cases.push(...casesOf(file, outcome, script));
  };
  for (const [file, bytes] of subject.files) {
    if (file === subject.manifest.entry || file.startsWith(`${SHARED}/`)) continue;
    if (PYTHON_TEST.test(file)) {
      const run = pythonRun(file, subject);
      if (typeof run === 'string') cases.push({ name: file, kind: 'file', ok: false, message: run, duration_ms: 0 });
      else await runFile(file, run);
    } else if (TEST_FILE.test(file)) {
      const runner = OTHER_RUNNER.exec(bytes.toString())?.[1];
      if (runner) cases.push(skipped(file, `It is written for ${runner}. Only node:test runs here.`));
      else await runFile(file, scriptRun(file, (files ??= await withTestKit(counters.files))));
    }
  }
  return cases;
}

/** Those that are run, and whose imports are therefore needed. */
export function testFilesIn(files: Files): string[] {
  const runs = (file: string, bytes: Buffer): boolean =>
    PYTHON_TEST.test(file) || CONFTEST.test(file) || (TEST_FILE.test(file) && !OTHER_RUNNER.test(bytes.toString()));
  return [...files].flatMap(([file, bytes]) => (runs(file, bytes) ? [file] : []));
}

function scriptRun(file: string, files: Files): TestRun {
  const code = `import { runTests } from './${RUNNER}';
export default () => runTests(() => import(${JSON.stringify(`./${file}`)}));
`;
  return { files: new Map(files).set(ENTRY, Buffer.from(code)), entry: ENTRY, input: {} };
}

async function withTestKit(own: Files): Promise<Files> {
  const files = new Map(own)
    .set(RUNNER, await bundle('./confined/run-tests.js', 'esm'))
    .set(TESTING, await bundle('../../testing.js', 'cjs'));
  for (const [file, bytes] of own) {
    if (!SCRIPT.test(file) || !bytes.includes('skillyard/testing')) continue;
    const path = JSON.stringify(`./${posix.relative(`/${posix.dirname(file)}`, `/${TESTING}`)}`);
    files.set(file, Buffer.from(bytes.toString().replace(TESTING_IMPORT, `$1${path}`)));
  }
  return files;
}

async function bundle(module: string, format: 'esm' | 'cjs'): Promise<Buffer> {
  const entryPoints = [fileURLToPath(new URL(module, import.meta.url))];
  const { outputFiles } = await build({ entryPoints, format, bundle: true, platform: 'node', write: false });
  return Buffer.from(outputFiles[0]?.contents ?? []);
}

function fixtureFor({ files, entry }: TestRun, { folder, manifest }: Subject): Fixture {
  const { id, version, description, network_policy, filesystem, limits } = manifest;
  const host = {
    id,
    version,
    description,
    network_policy,
    // Tests make their own folders for the mock context.
    filesystem: { scratch: [filesystem.scratch, filesystem.data, filesystem.folders].some(Boolean) },
    programs: manifest.programs,
    entry,
    side_effect: false,
    timeout_ms: TIMEOUT_MS,
    retry_policy: { max_attempts: 1 },
    limits: { memory_mb: Math.min(limits.memory_mb + RUNNER_MB, 65_536), calls_per_process: 1 },
  };
  const all = new Map(files).set(MANIFEST, asFile(host));
  return { folders: new Map([[folder, all]]), real: [] };
}

function casesOf(file: string, outcome: Outcome, script: Script): TestCase[] {
  const { result } = outcome;
  if (!result.ok) return [caseOf(file, 'file', outcome, [result.error.message])];
  const ran = ranTests.safeParse(result.output).data;
  if (!ran) return [caseOf(file, 'file', outcome, ['Its results could not be read.'])];
  const cases = ran.map(
    ({ name, status, message, ms }): TestCase => ({
      name: `${file}: ${name}`,
      kind: 'file',
      ok: status !== 'failed',
      ...(status === 'skipped' && { skipped: true }),
      ...(message !== undefined && { message }),
      duration_ms: Math.round(ms * 10) / 10,
    }),
  );
  const firstFailure = cases.find(({ ok }) => !ok);
  if (firstFailure && outcome.logs.length > 0) firstFailure.logs = outcome.logs;
  const reached = [...script.misses].map((miss) =>
    miss.replace(/ Add one under .*/, ' In a test file, mock the client.'),
  );
  // A plain script passes by running to its end.
  return reached.length > 0 || cases.length === 0 ? [...cases, caseOf(file, 'file', outcome, reached)] : cases;
}

function skipped(name: string, message: string): TestCase {
  return { name, kind: 'file', ok: true, skipped: true, message, duration_ms: 0 };
}
