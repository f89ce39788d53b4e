import { isDeepStrictEqual } from 'node:util';
import { LACKS_APPROVAL } from '../../catalog/code-schemas/merge.js';
import type { WrittenExample } from '../../catalog/manifest/example-schema.js';
import { isError, problemIn } from '../../config/yaml/finding.js';
import { MANIFEST } from '../../core/layout.js';
import type { Problem } from '../../core/problem.js';
import { kindOf } from '../../kinds/kinds.js';
import { checkExamples } from './check-examples.js';
import { Counters } from './coverage.js';
import { measureLatency, runDerived } from './derive/derived-cases.js';
import { runExample } from './examples.js';
import { fixtureFor, type TestScope } from './fixture.js';
import type { SkillReport, TestCase } from './report.js';
import { missingKinds } from './strict.js';
import { runTestFiles } from './test-files.js';
import { CALLER, type TestProject } from './test-project.js';

export type Findings = Pick<SkillReport, 'problems' | 'cases' | 'coverage' | 'latency'>;

/** All the tests of one skill. Problems name files as they lie in the test project. */
export async function runSuite(project: TestProject, scope: TestScope, strict: boolean): Promise<Findings> {
  const { subject } = scope;
  const placed = (problem: Problem): Problem => ({ ...problem, file: `${subject.folder}/${problem.file}` });
  const problems = [...(await loadProblems(project, scope)), ...(await checkExamples(scope)).map(placed)];
  if (problems.length > 0 || kindOf(subject.manifest).traits.manualOnly) return { problems, cases: [] };
  if (strict) problems.push(...missingKinds(subject).map(placed));

  const counters = await Counters.add(subject);
  const counted = { ...scope, subject: { ...subject, files: counters.files } };
  const cases: TestCase[] = [];
  const succeeded: WrittenExample[] = [];
  for (const [at, example] of subject.examples.entries()) {
    const options = { ...example, intercept: counters.intercept };
    const [ran, result] = await project.session(fixtureFor(counted, example), options, (session) =>
      runExample(session, subject, at),
    );
    cases.push(ran);
    if (ran.ok && result.ok) succeeded.push(example);
  }
  const sound = succeeded.find((example) => isDeepStrictEqual(example, withoutFaults(example)));
  const base = sound ?? (succeeded[0] && withoutFaults(succeeded[0]));
  const failed = cases.some(({ ok }) => !ok);
  cases.push(...(await runTestFiles(project, subject, counters)));
  const { coverage } = counters;
  const warn = (message: string, fix: string): number =>
    problems.push(placed(problemIn(MANIFEST, { severity: 'warning', message, fix })));
  if (cases.length === 0 && !strict) warn('The skill has no examples and no test file.', 'Add "examples".');
  // Until an example passes, variations would only repeat its failure.
  if (failed && !base) return { problems, cases, ...(coverage && { coverage }) };

  const { config, secrets } = base ?? subject.examples[0] ?? {};
  const latency = await project.session(fixtureFor(scope, base ?? {}), { config, secrets }, async (session) => {
    const measured = sound && (await measureLatency(session, subject, sound));
    // Text that is derived from a schema is no code, and says nothing of the skill that would run it.
    if (!kindOf(subject.manifest).traits.callerCode) cases.push(...(await runDerived(session, subject, base)));
    return measured;
  });
  if (latency && latency.p95_ms > latency.goal_ms)
    warn(
      `The 95th percentile is ${latency.p95_ms} ms, past ${latency.goal_ms} ms.`,
      'Speed it up, or raise "latency_goal_ms".',
    );
  return { problems, cases, ...(coverage && { coverage }), ...(latency && { latency }) };
}

/** Warnings are left to `check`, since some are about skills that are not in the test project. */
async function loadProblems(project: TestProject, scope: TestScope): Promise<Problem[]> {
  return project.session({ ...fixtureFor(scope, {}, true), real: [] }, {}, async ({ runtime: { skills } }) => {
    const errors = (await skills.list(CALLER)).flatMap(({ problems = [] }) => problems.filter(isError));
    for (const each of [scope.subject, ...(scope.others ?? [])]) {
      const skill = skills.find(CALLER, `${each.manifest.id}@${each.manifest.version}`);
      if (!skill?.fromCode) continue;
      // Only now are the schemas in its code known, which the tests are derived from.
      each.manifest = skill.manifest;
      each.examples = each.examplesFor?.(skill.manifest) ?? each.examples;
      if (skill.fromCode.needsApproval && !skill.manifest.approval_required)
        errors.push(problemIn(`${each.folder}/${MANIFEST}`, LACKS_APPROVAL));
    }
    return errors;
  });
}

function withoutFaults(example: WrittenExample): WrittenExample {
  const { http, dependencies } = example;
  return {
    ...example,
    ...(http && { http: http.filter(({ fault }) => !fault) }),
    ...(dependencies && { dependencies: dependencies.filter(({ error }) => !error) }),
  };
}
