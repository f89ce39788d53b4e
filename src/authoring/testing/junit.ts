import { formatProblem, type Problem } from '../../core/problem.js';
import { escapeCharacter } from '../../kinds/http/template/styles.js';
import type { ProjectReport, TestCase } from './report.js';

/** What XML 1.0 cannot hold even as a reference, and what a viewer's terminal would obey. */
const FORBIDDEN = /[^\P{Cc}\t\n\r]|[\p{Cs}\ufffe\uffff]/gu;

/** A suite for each skill. A problem counts as a failed case, so that no viewer shows a broken skill as green. */
export function toJunit({ problems, skills }: ProjectReport): string {
  const suites = [
    ...(problems.length > 0 ? [{ name: 'project', cases: asCases(problems) }] : []),
    ...skills.map(({ id, version, problems: own, cases }) => ({
      name: `${id}@${version}`,
      cases: [...asCases(own), ...cases],
    })),
  ];
  const lines = suites.flatMap(({ name, cases }) => [
    `  <testsuite name="${escape(name)}" ${totalsOf(cases)}>`,
    ...cases.map((each) => `    ${caseOf(name, each)}`),
    '  </testsuite>',
  ]);
  const totals = totalsOf(suites.flatMap(({ cases }) => cases));
  return ['<?xml version="1.0" encoding="UTF-8"?>', `<testsuites ${totals}>`, ...lines, '</testsuites>', ''].join('\n');
}

function asCases(problems: Problem[]): TestCase[] {
  return problems
    .filter(({ severity }) => severity === 'error')
    .map((problem, at) => ({
      name: `problem ${at + 1}: ${problem.file}`,
      kind: 'file',
      ok: false,
      message: formatProblem(problem),
      duration_ms: 0,
    }));
}

function totalsOf(cases: TestCase[]): string {
  const [failures, skipped] = [cases.filter(({ ok }) => !ok), cases.filter((each) => each.skipped)];
  const ms = cases.reduce((sum, { duration_ms }) => sum + duration_ms, 0);
  return `tests="${cases.length}" failures="${failures.length}" errors="0" skipped="${skipped.length}" ${timeOf(ms)}`;
}

function caseOf(suite: string, { name, ok, skipped, message = '', logs, duration_ms }: TestCase): string {
  const headline = `message="${escape(message.split('\n', 1)[0] ?? '')}"`;
  const inside = [
    skipped && `<skipped ${headline}/>`,
    !ok && `<failure ${headline}>${escape(message)}</failure>`,
    logs && `<system-out>${escape(logs.join('\n'))}</system-out>`,
  ].filter(Boolean);
  return `<testcase classname="${escape(suite)}" name="${escape(name)}" ${timeOf(duration_ms)}>${inside.join('')}</testcase>`;
}

function timeOf(ms: number): string {
  return `time="${(ms / 1000).toFixed(3)}"`;
}

function escape(text: string): string {
  return text
    .replace(FORBIDDEN, escapeCharacter)
    .replace(/[&<>"\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}
