import { formatProblem } from '../../core/problem.js';
import type { QualityReport, ReleaseReview, SubmissionDetail } from '../../extensions/market/submission.js';
import { table } from './layout.js';

type Row = [label: string, text: string | undefined];

const ALWAYS_SHOWN = ['hosts', 'secrets', 'roles'];

/** Each text is kept to its row and never shortened, so a submitter can neither forge a line nor push one out of sight. */
export function describeSubmission(detail: SubmissionDetail): string {
  const { report, review, files } = detail;
  const rows: Row[] = [
    ['submission', detail.id],
    ['status', [detail.status, detail.decided_by && `by ${detail.decided_by}`].filter(Boolean).join(' ')],
    ['reason', detail.reason],
    ['skill', `${detail.skill}@${detail.version} (${detail.kind})`],
    ['description', detail.description],
    ['purpose', detail.purpose],
    ['owner', detail.owner],
    ['submitter', detail.submitter],
    ['digest', detail.digest],
    ['signed by', detail.signer ?? 'nobody'],
    ...files.map(({ path, change }): Row => [change === 'same' ? 'file' : `file ${change}`, path]),
    ...(report ? ofReport(report) : []),
    ...(review ? ofReview(review) : []),
  ];
  return table(
    rows.filter((row): row is [string, string] => row[1] !== undefined),
    Infinity,
  );
}

function ofReport({ passed, failed, skipped, coverage, latency, cases, problems }: QualityReport): Row[] {
  return [
    ['tests', `${passed} passed, ${failed} failed, ${skipped} skipped`],
    ['coverage', coverage && `${coverage.covered} of ${coverage.lines} lines`],
    ['P95', latency && `${latency.p95_ms} ms, with a goal of ${latency.goal_ms} ms`],
    ...cases.filter(({ ok }) => !ok).map(({ name, message = '' }): Row => ['failed', `${name}: ${message}`]),
    ...problems.map((problem): Row => ['problem', formatProblem(problem)]),
  ];
}

function ofReview({ current, permissions, roles, libraries, warnings, blockers }: ReleaseReview): Row[] {
  const changes = [roles, ...permissions, libraries].flatMap(({ name, added, removed, kept }) => {
    const marked = Object.entries({ '': kept, '- ': removed, '+ ': added }).filter(([, values]) => values.length > 0);
    if (marked.length === 0 && ALWAYS_SHOWN.includes(name)) return [[name, 'none'] satisfies Row];
    return marked.map(([mark, values]): Row => [mark + name.replace('_', ' '), values.join(', ')]);
  });
  return [
    ['compared with', current ? `${current.version} in ${current.folder}` : 'nothing: it is a new skill'],
    ...changes,
    ...warnings.map((text): Row => ['warning', text]),
    ...blockers.map((text): Row => ['blocked', text]),
  ];
}
