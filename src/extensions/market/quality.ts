import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeFolder } from '../../authoring/packages/write-folder.js';
import type { SkillReport } from '../../authoring/testing/report.js';
import { testSkillFolder } from '../../authoring/testing/test-skill.js';
import type { Files } from '../../build/source.js';
import { MANIFEST, SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import type { Problem } from '../../core/problem.js';
import { parseRef, semver } from '../../core/skill-ref.js';
import type { MarketOptions } from './options.js';
import type { Row } from './rows.js';
import type { QualityReport } from './submission.js';

const MAX_LISTED = 200;
const MAX_CHARS = 2000;
const MAX_LOG_LINES = 10;

/** Tests the files in a project that has nothing of this one's but its limits. Adds to `row` what only the code says. */
export async function testFiles(
  options: MarketOptions,
  row: Row,
  files: Files,
  signal: AbortSignal,
): Promise<QualityReport> {
  const { limits } = options.settings();
  const projectDir = workFolderOf(options, row);
  const skillDir = join(projectDir, 'submitted', row.skill);
  await removeWork(options, row);
  try {
    await mkdir(projectDir, { recursive: true });
    // The weak sandbox is for code that the operator trusts, and nobody has read this yet.
    await writeFile(join(projectDir, 'skillyard.yaml'), JSON.stringify({ sandbox: 'kernel', limits }));
    writeFolder(skillDir, files);
    writeFolder(join(projectDir, SKILLS), placeholdersFor(JSON.parse(row.manifest) as Manifest));
    const onSchemas = ({ description, input_schema, output_schema }: Manifest): void => {
      const submitted = JSON.parse(row.manifest) as Manifest;
      row.manifest = JSON.stringify({ ...submitted, description, input_schema, output_schema });
      row.description = description;
    };
    const tested = await testSkillFolder({ skillDir, projectDir, signal, openRuntime: options.openRuntime, onSchemas });
    return reportOf(tested, Number(row.latency_goal_ms));
  } finally {
    await removeWork(options, row);
  }
}

export function removeWork(options: MarketOptions, row: Row): Promise<void> {
  return rm(workFolderOf(options, row), { recursive: true, force: true, maxRetries: 3 });
}

/** The project's own skills must not answer a submitter who may not call them. Examples mock their answers instead. */
function placeholdersFor({ id: own, dependencies }: Manifest): Files {
  const files: Files = new Map();
  for (const { id, range = '*' } of dependencies.map(parseRef).filter((ref) => ref.id !== own)) {
    const version = semver().minVersion(range)?.version ?? '0.0.0';
    const manifest = {
      id,
      version,
      description: `Stands in for ${id}.`,
      side_effect: false,
      retry_policy: { max_attempts: 1 },
    };
    const code = `module.exports = () => { throw new Error('Give the example an answer of ${id} under "dependencies".'); };`;
    files.set(`${id}@${version}/${MANIFEST}`, Buffer.from(JSON.stringify(manifest)));
    files.set(`${id}@${version}/index.cjs`, Buffer.from(code));
  }
  return files;
}

function workFolderOf({ stateDir }: MarketOptions, { id }: Row): string {
  return join(stateDir, 'market/work', id);
}

/** The skill's code decides how many cases and log lines there are, so what is stored is cut to size. */
function reportOf({ ok, problems, cases, coverage, latency }: SkillReport, goal: number): QualityReport {
  const skipped = cases.filter((one) => one.skipped);
  const failed = cases.filter((one) => !one.ok && !one.skipped);
  const passed = cases.filter((one) => one.ok && !one.skipped);
  // The tests themselves warn of the manifest's goal.
  const slow = latency && latency.goal_ms !== goal && latency.p95_ms > goal;
  const message = `The 95th percentile is ${latency?.p95_ms} ms, past the submitted goal of ${goal} ms.`;
  const warnings: Problem[] = slow ? [{ severity: 'warning', file: MANIFEST, message }] : [];
  return {
    ok: ok && failed.length === 0,
    passed: passed.length,
    failed: failed.length,
    skipped: skipped.length,
    problems: [...problems.slice(0, MAX_LISTED), ...warnings].map((one) => ({ ...one, message: clip(one.message) })),
    cases: [...failed, ...skipped, ...passed].slice(0, MAX_LISTED).map((one) => ({
      ...one,
      name: clip(one.name),
      ...(one.message && { message: clip(one.message) }),
      ...(one.logs && { logs: one.logs.slice(-MAX_LOG_LINES).map(clip) }),
    })),
    ...(coverage && {
      coverage: {
        ...coverage,
        files: coverage.files.map((one) => ({ ...one, missed: one.missed.slice(0, MAX_LISTED) })),
      },
    }),
    ...(latency && { latency: { ...latency, goal_ms: goal } }),
  };
}

function clip(text: string): string {
  return text.slice(0, MAX_CHARS);
}
