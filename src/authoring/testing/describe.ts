import { formatProblem, type Problem } from '../../core/problem.js';
import type { Coverage, ProjectReport, SkillReport, TestCase } from './report.js';

/** One skill's results, for a person. Derived cases that did not fail are only counted, unless `verbose`. */
export function describeSkill(
  { id, version, problems, cases, coverage, latency }: SkillReport,
  verbose: boolean,
): string {
  const derived = cases.filter(({ kind }) => kind === 'boundary' || kind === 'invalid');
  const listed = cases.filter((each) => verbose || !each.ok || !derived.includes(each));
  const lines = [
    ...problems.map(describeProblem),
    ...listed.map(describeCase),
    derived.length > 0 && `derived cases: ${tally(derived)}`,
    coverage && describeCoverage(coverage),
    latency && `latency: median ${latency.p50_ms} ms, 95th percentile ${latency.p95_ms} ms, of ${latency.calls} warm`,
  ].filter((line) => typeof line === 'string');
  // Indented further, so that a skill's second line cannot pass for a line of ours.
  const body = lines.map((line) => `  ${line.replaceAll('\n', '\n        ')}`);
  return [`${id}@${version}`, ...(body.length > 0 ? body : ['  nothing to run'])].join('\n');
}

export function summarize({ problems, skills }: ProjectReport): string {
  const failed = skills.filter(({ ok }) => !ok).map(({ id }) => id);
  const names = failed.length > 0 ? ` (${failed.join(', ')})` : '';
  return [
    ...problems.map(describeProblem),
    `Skills: ${skills.length - failed.length} passed, ${failed.length} failed${names}. Cases: ${tally(skills.flatMap(({ cases }) => cases))}.`,
  ].join('\n');
}

function describeProblem(problem: Problem): string {
  return `${problem.severity}: ${formatProblem(problem)}`;
}

function describeCase({ name, ok, skipped, message, logs = [] }: TestCase): string {
  const verdict = skipped ? 'skip' : ok ? 'ok  ' : 'FAIL';
  return [`${verdict}  ${name}`, message ?? [], logs.map((line) => `log: ${line}`)].flat().join('\n');
}

function tally(cases: TestCase[]): string {
  const [failed, skipped] = [cases.filter(({ ok }) => !ok).length, cases.filter((each) => each.skipped).length];
  return `${cases.length - failed - skipped} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`;
}

function describeCoverage({ covered, lines, files }: Coverage): string {
  const gaps = files.filter(({ missed }) => missed.length > 0);
  return [
    `coverage: ${Math.floor((100 * covered) / lines)}% of lines (${covered}/${lines})`,
    ...gaps.map(({ file, missed }) => `not run: ${file}:${rangesOf(missed)}`),
  ].join('\n');
}

function rangesOf(lines: number[]): string {
  const starts = lines.filter((line, at) => lines[at - 1] !== line - 1);
  const ends = lines.filter((line, at) => lines[at + 1] !== line + 1);
  return starts.map((start, at) => (start === ends[at] ? start : `${start}-${ends[at]}`)).join(', ');
}
