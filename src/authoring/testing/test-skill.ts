import { existsSync } from 'node:fs';
import { Authority } from '../../egress/authority.js';
import { basename, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { BuildFailure } from '../../build/build-failure.js';
import { isError, problemIn } from '../../config/yaml/finding.js';
import { SkillError } from '../../core/errors.js';
import { MANIFEST, MANUAL, SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { nearest } from '../../core/nearest.js';
import type { Problem } from '../../core/problem.js';
import { parseRef, semver } from '../../core/skill-ref.js';
import { kindOf } from '../../kinds/kinds.js';
import { inScratch } from '../packages/scratch.js';
import { neededBy } from './fixture.js';
import type { ProjectReport, SkillReport } from './report.js';
import { type Found, identityOf, type Subject, Subjects } from './subjects.js';
import { type Findings, runSuite } from './suite.js';
import { type OpenRuntime, TestProject } from './test-project.js';

interface TestOptions {
  openRuntime: OpenRuntime;
  strict?: boolean | undefined;
  /** Gets the manifest of a skill that has schemas in its code, once they are in it. */
  onSchemas?: ((manifest: Manifest) => void) | undefined;
  /** Stops the run, which then rejects and leaves nothing behind. */
  signal?: AbortSignal | undefined;
}

/**
 * Tests one folder, which need not be trusted. `projectDir` lends it dependencies and the `sandbox` and `limits`
 * settings, and is only read. Problems name files from that project if the folder is in it, and else from the folder.
 */
export async function testSkillFolder(
  options: TestOptions & { skillDir: string; projectDir?: string | undefined },
): Promise<SkillReport> {
  const { projectDir } = options;
  const skillDir = resolve(options.skillDir);
  if (![MANIFEST, MANUAL].some((name) => existsSync(join(skillDir, name)))) {
    const problems = [problemIn(MANIFEST, { message: 'There is no such file.', fix: "Name a skill's folder." })];
    return { id: basename(skillDir), version: '0.0.0', folder: '.', ok: false, problems, cases: [] };
  }
  const subjects = new Subjects(projectDir);
  const folder = projectDir === undefined ? '' : relative(projectDir, skillDir).replaceAll(sep, '/');
  const within = folder.startsWith(`${SKILLS}/`) && !isAbsolute(folder);
  const found = within
    ? await subjects.find(projectDir as string, folder)
    : await subjects.find(join(skillDir, '..'), `./${basename(skillDir)}`);
  return inTestProject(subjects, options, async (project) => {
    if (within) return testOne(project, subjects, found, folder, options);
    const { manifest } = found.read;
    const placedAt = `${SKILLS}/${manifest && kindOf(manifest).traits.manualOnly ? basename(skillDir) : 'under test'}`;
    const report = await testOne(project, subjects, found, placedAt, options);
    // The test project's own name for the folder means nothing to the author.
    return { ...(JSON.parse(JSON.stringify(report).replaceAll(`${placedAt}/`, '')) as SkillReport), folder: '.' };
  });
}

/** Tests every skill of a project, or the versions that `ref` names. */
export async function testProject(
  options: TestOptions & { projectDir: string; ref?: string | undefined; onSkill?: (report: SkillReport) => void },
): Promise<ProjectReport> {
  const { projectDir, ref, onSkill } = options;
  const subjects = new Subjects(projectDir);
  const { found, problems: all } = await subjects.all();
  const chosen = ref === undefined ? found : named(found, ref);
  const problems = ref === undefined ? all.filter(isError) : [];
  // In CI, the wrong folder must not pass.
  if (chosen.length === 0) {
    const fix = 'Run this in the project, or name the project with --dir.';
    problems.push(problemIn(SKILLS, { message: `There is no skill in ${projectDir}.`, fix }));
  }
  const skills: SkillReport[] = [];
  await inTestProject(subjects, options, async (project) => {
    for (const each of chosen) {
      const report = await testOne(project, subjects, each, each.folder, options);
      skills.push(report);
      onSkill?.(report);
    }
  });
  return { ok: problems.length === 0 && skills.every(({ ok }) => ok), problems, skills };
}

function inTestProject<Value>(
  subjects: Subjects,
  options: TestOptions & { projectDir?: string | undefined },
  work: (project: TestProject) => Promise<Value>,
): Promise<Value> {
  const open: OpenRuntime = (given) => options.openRuntime({ ...given, hidden: options.projectDir });
  return inScratch(async (dir) => {
    const authority = await Authority.create('Skillyard test authority');
    return work(new TestProject(dir, subjects.settings, open, authority, options.signal));
  });
}

async function testOne(
  project: TestProject,
  subjects: Subjects,
  found: Found,
  folder: string,
  { strict = false, onSchemas }: TestOptions,
): Promise<SkillReport> {
  const problems: Problem[] = [];
  const load = (each: Found, at: string): Promise<Subject | undefined> =>
    subjects.load(each, at).catch((error: unknown) => {
      if (!(error instanceof BuildFailure)) throw error;
      problems.push(...error.problems.filter(isError).map((one) => ({ ...one, file: `${at}/${one.file}` })));
      return undefined;
    });
  const subject = await load(found, folder);
  const reached = subject ? [subject] : [];
  const ids = new Set([identityOf(found).id]);
  for (const { manifest } of reached) {
    for (const { id } of neededBy(manifest).map(parseRef)) {
      if (ids.has(id)) continue;
      ids.add(id);
      const versions = (await subjects.all()).found.filter((other) => identityOf(other).id === id);
      for (const other of versions) reached.push(...[(await load(other, other.folder)) ?? []].flat());
    }
  }
  const findings: Findings =
    subject && problems.length === 0
      ? await runSuite(project, { subject, others: subjects.inProject ? reached.slice(1) : undefined }, strict)
      : { problems, cases: [] };
  if (subject && subject.manifest !== found.read.manifest) onSchemas?.(subject.manifest);
  const ok = !findings.problems.some(isError) && findings.cases.every((each) => each.ok);
  return { ...identityOf(found), folder, ok, ...findings };
}

function named(found: Found[], ref: string): Found[] {
  const { id, range } = parseRef(ref);
  const matches = found.filter((each) => {
    const own = identityOf(each);
    return own.id === id && (range === undefined || own.version === range || semver().satisfies(own.version, range));
  });
  if (matches.length > 0) return matches;
  const [near] = nearest(id, new Set(found.map((each) => identityOf(each).id)));
  const advice = near && near !== id ? `Did you mean "${near}"?` : '"skillyard list" shows them all.';
  throw new SkillError('SKILL_NOT_FOUND', `There is no skill ${JSON.stringify(ref.slice(0, 200))}. ${advice}`);
}
