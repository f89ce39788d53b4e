import { STATUSES } from './submission.js';
import { flag, listOf, number, object, text } from '../../schema/builders.js';

const texts = listOf(text);
const each = (schema: object, names: string): Record<string, object> =>
  Object.fromEntries(names.split(' ').map((name) => [name, schema]));

const change = object({ name: text, ...each(texts, 'added removed kept') });
const file = { path: text, bytes: number, change: { enum: ['added', 'changed', 'removed', 'same'] } };

const report = object(
  {
    ok: flag,
    ...each(number, 'passed failed skipped'),
    problems: listOf(object(each(text, 'severity file message'), { line: number, fix: text })),
    cases: listOf(
      object({ name: text, kind: text, ok: flag, duration_ms: number }, { skipped: flag, message: text, logs: texts }),
    ),
  },
  {
    coverage: object({
      ...each(number, 'covered lines'),
      files: listOf(object({ file: text, ...each(number, 'covered lines'), missed: listOf(number) })),
    }),
    latency: object(each(number, 'calls p50_ms p95_ms goal_ms')),
  },
);

const review = object(
  {
    ...each(text, 'basis folder'),
    permissions: listOf(change),
    ...each(change, 'roles libraries'),
    secrets: listOf(object({ name: text, ...each(flag, 'granted_now has_value') })),
    ...each(texts, 'warnings blockers'),
  },
  {
    current: object(each(text, 'version folder'), { owner: text }),
    ends_rollout: object({ version: text, percent: number }),
  },
);

const changes = object(
  { files_compared: flag, permissions: listOf(change) },
  { against: text, ...each(change, 'roles libraries') },
);

export const RIGHTS = object({ ...each(flag, 'may_submit may_review may_install'), max_bytes: number });

export const SUBMISSION = object(
  {
    status: { enum: STATUSES },
    ...each(text, 'id skill version kind description purpose owner digest submitter submitted_at'),
    latency_goal_ms: number,
  },
  {
    ...each(text, 'signer tenant decided_by decided_at reason'),
    canary_percent: number,
    traffic: object({ percent: number, current: flag }),
  },
);

export const DETAIL = {
  allOf: [
    SUBMISSION,
    object(
      { files: listOf(object(file)), may: object(each(flag, 'approve reject withdraw grant_secrets call')) },
      { report, review, changes, blockers: texts },
    ),
  ],
};

export const FILE_VIEW = object(file, each(text, 'text earlier_text diff'));

export const OFFER = object(
  { ...each(text, 'id version description purpose owner digest released_at'), current: flag },
  { signer: text },
);
