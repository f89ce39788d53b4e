import { useEffect, useRef, useState } from 'preact/hooks';
import type { JsonObject } from '../../../../../src/core/json.js';
import type { TableCheck } from '../../../../../src/extensions/market/editable-table.js';
import type { SubmissionDetail } from '../../../../../src/extensions/market/submission.js';
import { ApiError, get, LostReply, path, post } from '../../../api.js';
import { t } from '../../../words.js';
import type { Remark, WrittenTable } from './write-manifest.js';

const PAUSE_MS = 600;
const POLL_MS = 250;
const MAX_POLLS = 60;

/** A table from the form, or as YAML text. */
export type Table = WrittenTable | string;

/** What the server says of the table, asked whenever typing pauses. `now` asks at once. */
export function useCheck(table: Table | undefined): { remarks: Remark[]; now: () => Promise<Remark[]> } {
  const [remarks, setRemarks] = useState<Remark[]>([]);
  const latest = useRef(table);
  latest.current = table;
  const now = async (): Promise<Remark[]> => {
    const found = table ? remarksOf(await askServer(table), table) : [];
    if (latest.current === table) setRemarks(found);
    return found;
  };
  useEffect(() => {
    // Submitting asks again, and shows any failure.
    const timer = setTimeout(() => void now().catch(() => {}), table ? PAUSE_MS : 0);
    return () => clearTimeout(timer);
  }, [table]);
  return { remarks, now };
}

export function manifestOf(table: Table): JsonObject | string {
  return typeof table === 'string' ? table : table.manifest;
}

/** The submission once its tests have ended, or as it is after a while: other submissions may be ahead of it. */
export async function awaitTests(id: string): Promise<SubmissionDetail> {
  for (let polls = 1; ; polls++) {
    const submission = await get<SubmissionDetail>(path`v1/market/submissions/${id}`);
    if (submission.status !== 'checking' || polls === MAX_POLLS) return submission;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** Each failed test, at its example where it has one. */
export function failuresOf({ report }: SubmissionDetail, table: WrittenTable): Remark[] {
  const cases = (report?.cases ?? []).filter(({ ok, skipped }) => !ok && !skipped);
  const problems = (report?.problems ?? []).filter(({ severity }) => severity === 'error');
  return [
    ...cases.map(({ name, message = '' }) => {
      const number = /^example (\d+)/.exec(name)?.[1];
      const place = number && table.placeOf(['examples', Number(number) - 1]);
      return place ? { place, message } : { place: 'table', message: `${name}: ${message}` };
    }),
    ...problems.map(({ message, fix = '' }) => ({ place: 'table', message: `${message} ${fix}` })),
  ].map((remark) => ({ ...remark, severity: 'error' }));
}

/** A check changes nothing, so a lost reply leaves nothing in doubt. */
function askServer(table: Table): Promise<TableCheck> {
  return post<TableCheck>('v1/market/checks', { manifest: manifestOf(table) }).catch((error: unknown) => {
    throw error instanceof LostReply ? new ApiError(t('The server does not answer. Check that it is running.')) : error;
  });
}

function remarksOf({ problems, out_of_reach }: TableCheck, table: Table): Remark[] {
  const isText = typeof table === 'string';
  const remarks = problems.flatMap(({ severity, path: at, line = 1, message, fix = '' }): Remark[] => {
    if (isText) return [{ place: 'yaml', severity, message: `skill.yaml:${line} ${message} ${fix}` }];
    // Whether a rule can apply depends on the others, which are not all there yet.
    const place = severity === 'warning' && table.errors.length > 0 ? undefined : table.placeOf(at);
    return place ? [{ place, severity, message: `${message} ${fix}` }] : [];
  });
  if (!out_of_reach) return remarks;
  const groups = out_of_reach.groups.join(', ');
  const advice = groups
    ? t('Give it one of your groups: {groups}.', { groups })
    : t('An admin can allow it for your role.');
  const message = `${t('Your roles will not let you open or call it once it is released.')} ${advice}`;
  return [{ place: isText ? 'yaml' : 'group', severity: 'warning', message }, ...remarks];
}
