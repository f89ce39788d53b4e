import { formatProblem } from '../../core/problem.js';
import type { Changes, QualityReport, ReleaseReview, SubmissionDetail } from '../../extensions/market/submission.js';
import { table } from './layout.js';

type Row = [label: string, text: string | undefined];

const ALWAYS_SHOWN = ['hosts', 'secrets', 'roles'];

/** Each text is kept to its row and never shortened, so a submitter can neither forge a line nor push one out of sight. */
export function describeSubmission(detail: SubmissionDetail): string {
  const { report, review, changes, files, traffic, blockers = [] } = detail;
  const rows: Row[] = [
    ['submission', detail.id],
    ['status', [detail.status, detail.decided_by && `by ${detail.decided_by}`].filter(Boolean).join(' ')],
    ['traffic', traffic && `${traffic.percent}% of calls now${traffic.current ? ', as the current version' : ''}`],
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
    ...(changes ? ofChanges(changes, review?.current?.folder) : []),
    ...(review ? ofReview(review) : []),
    ...blockers.map((text): Row => ['blocked', text]),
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

function ofChanges({ against, files_compared, permissions, roles, libraries }: Changes, folder?: string): Row[] {
  const changes = [roles ?? [], permissions, libraries ?? []].flat().flatMap(({ name, added, removed, kept }) => {
    const marked = Object.entries({ '': kept, '- ': removed, '+ ': added }).filter(([, values]) => values.length > 0);
    if (marked.length === 0 && ALWAYS_SHOWN.includes(name)) return [[name, 'none'] satisfies Row];
    return marked.map(([mark, values]): Row => [mark + name.replace('_', ' '), values.join(', ')]);
  });
  return [
    ['compared with', against ? `${against}${folder ? ` in ${folder}` : ''}` : 'nothing: it is a new skill'],
    ['not compared', files_compared ? undefined : `the files, since you may not read those of ${against}`],
    ...changes,
  ];
}

function ofReview({ warnings, secrets }: ReleaseReview): Row[] {
  return [
    ...warnings.map((text): Row => ['warning', text]),
    ...secrets.map(
      ({ name, has_value }): Row => [
        'warning',
        `Its calls will fail until an admin ${has_value ? '' : 'sets and '}grants ${name}.`,
      ],
    ),
  ];
}
