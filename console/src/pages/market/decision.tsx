import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type {
  Approval,
  ReleaseReview,
  Status,
  SubmissionDetail,
} from '../../../../src/extensions/market/submission.js';
import { get, path, post } from '../../api.js';
import { Ask, Field, textOf } from '../../ui/controls.js';
import { t } from '../../words.js';
import { EndsRollout } from '../skill/release-effects.js';

export function Decision({ submission, onDecided }: { submission: SubmissionDetail; onDecided: () => void }): VNode {
  const { id, digest, may, review } = submission;
  const skill = `${submission.skill}@${submission.version}`;
  const decide = (verb: string, body?: object): Promise<void> =>
    post(path`v1/market/submissions/${id}/${verb}`, body).then(onDecided);
  const approve = (form: FormData, { basis }: ReleaseReview): Promise<void> =>
    decide('approve', {
      digest,
      basis,
      ...(form.has('percent') && { canary_percent: Number(textOf(form, 'percent')) }),
      ...(form.has('major') && { allow_major: true }),
      ...(form.has('secrets') && { grant_secrets: true }),
    } satisfies Approval);
  const isNow = (status: Status) => async (): Promise<boolean> =>
    (await get<SubmissionDetail>(path`v1/market/submissions/${id}`)).status === status;
  return (
    <>
      {submission.status === 'in_review' && (
        <button type="button" class="quiet" onClick={onDecided}>
          {t('Refresh')}
        </button>
      )}
      {may.withdraw && (
        <Ask
          label={t('Withdraw')}
          title={t('Withdraw {skill}?', { skill })}
          act={() => decide('withdraw')}
          happened={isNow('withdrawn')}
        />
      )}
      {may.reject && !may.withdraw && (
        <Ask
          label={t('Reject')}
          tone="danger"
          title={t('Reject {skill}?', { skill })}
          act={(form) => decide('reject', { reason: textOf(form, 'reason') })}
          happened={isNow('rejected')}
        >
          <Field label={t('Reason')} hint={t('The submitter is told this.')}>
            <textarea name="reason" maxLength={2000} required />
          </Field>
        </Ask>
      )}
      {may.approve && review && (
        <Ask
          label={t('Approve and release')}
          tone="primary"
          title={t('Release {skill}', { skill })}
          act={(form) => approve(form, review)}
          happened={isNow('released')}
        >
          <ReleaseOptions submission={submission} review={review} />
        </Ask>
      )}
    </>
  );
}

function ReleaseOptions({
  submission: { version, may },
  review: { current, secrets, ends_rollout },
}: {
  submission: SubmissionDetail;
  review: ReleaseReview;
}): VNode {
  const [canary, setCanary] = useState(false);
  const [granting, setGranting] = useState(false);
  const valueless = secrets.filter(({ has_value }) => !has_value).map(({ name }) => name);
  return (
    <>
      <label class="row">
        <input type="radio" name="reach" checked={!canary} onChange={() => setCanary(false)} /> {t('To all callers')}
      </label>
      <label class="row">
        <input type="radio" name="reach" checked={canary} disabled={!current} onChange={() => setCanary(true)} />
        {current ? (
          t('As a canary beside {version}', { version: current.version })
        ) : (
          <span class="muted">{t('As a canary (needs a current version)')}</span>
        )}
      </label>
      {canary && (
        <Field label={t('Percent')} hint={t('The rollout ends by itself if this version is clearly worse.')}>
          <input name="percent" type="number" min={1} max={99} defaultValue="10" required />
        </Field>
      )}
      {canary && current?.version.split('.')[0] !== version.split('.')[0] && (
        <label class="row">
          <input type="checkbox" name="major" required /> {t('Allow another major version, which may break callers')}
        </label>
      )}
      {secrets.length > 0 && may.grant_secrets && (
        <label class="row">
          <input
            type="checkbox"
            name="secrets"
            required={secrets.some(({ granted_now }) => granted_now)}
            checked={granting}
            onChange={({ currentTarget }) => setGranting(currentTarget.checked)}
          />
          {t('Grant it {names}', { names: secrets.map(({ name }) => name).join(', ') })}
        </label>
      )}
      {secrets.length > 0 && !granting && (
        <p class="notice warn">{t('Its calls will fail until an admin grants its secrets.')}</p>
      )}
      {valueless.length > 0 && (
        <p class="notice warn">
          {t('There is no value for {names}, so its calls will fail even with a grant.', {
            names: valueless.join(', '),
          })}
        </p>
      )}
      <EndsRollout rollout={ends_rollout} />
    </>
  );
}
