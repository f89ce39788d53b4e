import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Status, SubmissionDetail } from '../../../../src/extensions/market/submission.js';
import { path } from '../../api.js';
import { duration, moment } from '../../format.js';
import { useListLink } from '../../list-filters.js';
import { link } from '../../place.js';
import { useGet } from '../../requests.js';
import { kindName } from '../../ui/badges.js';
import { Badge, Card, Facts, Heading } from '../../ui/layout.js';
import { Notes } from '../../ui/notes.js';
import { Await } from '../../ui/states.js';
import { t } from '../../words.js';
import { Changes } from './changes.js';
import { Decision } from './decision.js';
import { Files } from './files.js';
import { Report } from './report.js';
import { EditRules } from './rules/edit.js';
import { SubmissionStatus } from './status.js';

/** A review is never refreshed unasked: an approval must name the one that was read. */
const REFRESH_MS: Partial<Record<Status, number>> = { checking: 400, releasing: 400, released: 10_000 };

export function SubmissionPage({ id }: { id: string }): VNode {
  const [everyMs, setEveryMs] = useState<number>();
  const list = useListLink('market');
  const loaded = useGet<SubmissionDetail>(path`v1/market/submissions/${id}`, everyMs);
  const status = loaded.data?.status;
  useEffect(() => setEveryMs(status && REFRESH_MS[status]), [status]);

  return (
    <Await of={loaded}>
      {(submission) => {
        const { skill, version, review, report, reason, changes } = submission;
        return (
          <>
            <Heading
              back={[t('Marketplace'), list]}
              title={
                <>
                  {skill} <Badge>{version}</Badge> <SubmissionStatus status={submission.status} />
                </>
              }
              actions={
                <>
                  <EditRules kind={submission.kind} from={{ submission: id }} />
                  <Decision submission={submission} onDecided={loaded.reload} />
                </>
              }
            >
              {submission.description}
            </Heading>
            {status === 'checking' && (
              <p class="notice row" role="status">
                <span class="spinner" /> {t('Its tests are running in the sandbox.')}
              </p>
            )}
            <Released submission={submission} />
            {reason && <p class="notice bad">{reason}</p>}
            <Notes tone="bad" title={t('You cannot release it now')} notes={submission.blockers} />
            <Notes tone="warn" title={t('Look twice')} notes={review?.warnings} />
            <div class={changes ? 'halves' : 'stack'}>
              <Card title={t('Details')}>
                <Statement submission={submission} />
              </Card>
              {changes && <Changes changes={changes} />}
            </div>
            {report && <Report report={report} />}
            <Files key={review?.basis ?? changes?.against} id={id} files={submission.files} changes={changes} />
          </>
        );
      }}
    </Await>
  );
}

function Released({ submission: { skill, traffic, may } }: { submission: SubmissionDetail }): VNode | null {
  if (!traffic) return null;
  const { percent: n, current } = traffic;
  return (
    <p class={n > 0 ? 'notice good' : 'notice'} role="status">
      {n === 0
        ? t('Released, but it gets no share of the calls now.')
        : !current
          ? t('Released as a canary. It now gets {n}% of calls.', { n })
          : n < 100
            ? t('Released. It is the current version, and gets {n}% of calls beside a canary.', { n })
            : t('Released to all.')}{' '}
      {may.call ? (
        <a href={link(['skills', skill, 'versions'])}>{t('Open the skill')}</a>
      ) : (
        t('Your roles do not allow this skill. Ask an operator for one that does.')
      )}
    </p>
  );
}

function Statement({ submission }: { submission: SubmissionDetail }): VNode {
  const { submitter, submitted_at, decided_by, decided_at, signer } = submission;
  return (
    <Facts
      facts={[
        [t('Purpose'), submission.purpose],
        [t('Owner'), submission.owner],
        [t('Kind'), kindName(submission.kind)],
        [t('Latency goal'), duration(submission.latency_goal_ms)],
        [t('Submitted'), `${submitter} · ${moment(submitted_at)}`],
        [t('Decided'), decided_at && `${decided_by} · ${moment(decided_at)}`],
        [t('Signer'), signer && <code>{signer}</code>],
        [t('Digest'), <code>{submission.digest}</code>],
      ]}
    />
  );
}
