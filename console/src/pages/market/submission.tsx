import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { SubmissionDetail } from '../../../../src/extensions/market/submission.js';
import { path } from '../../api.js';
import { duration, moment } from '../../format.js';
import { link } from '../../place.js';
import { useGet } from '../../requests.js';
import { kindName } from '../../ui/badges.js';
import { Badge, Card, Facts, Heading } from '../../ui/layout.js';
import { Await } from '../../ui/states.js';
import { t } from '../../words.js';
import { Changes } from './changes.js';
import { Decision } from './decision.js';
import { Files } from './files.js';
import { Report } from './report.js';
import { SubmissionStatus } from './status.js';

export function SubmissionPage({ id }: { id: string }): VNode {
  const [everyMs, setEveryMs] = useState<number>();
  const loaded = useGet<SubmissionDetail>(path`v1/market/submissions/${id}`, everyMs);
  const status = loaded.data?.status;
  // A review is never refreshed unasked: an approval must name the one that was read.
  useEffect(() => setEveryMs(status === 'checking' || status === 'releasing' ? 1000 : undefined), [status]);

  return (
    <Await of={loaded}>
      {(submission) => {
        const { skill, version, review, report, reason, canary_percent } = submission;
        return (
          <>
            <Heading
              back={[t('Marketplace'), link(['market'])]}
              title={
                <>
                  {skill} <Badge>{version}</Badge> <SubmissionStatus status={submission.status} />
                </>
              }
              actions={<Decision submission={submission} onDecided={loaded.reload} />}
            >
              {submission.description}
            </Heading>
            {status === 'checking' && (
              <p class="notice row" role="status">
                <span class="spinner" /> {t('Its tests are running in the sandbox.')}
              </p>
            )}
            {status === 'released' && (
              <p class="notice good" role="status">
                {canary_percent
                  ? t('Released as a canary, to {n}% of calls.', { n: canary_percent })
                  : t('Released to all.')}{' '}
                <a href={link(['skills', skill, 'versions'])}>{t('Open the skill')}</a>
              </p>
            )}
            {reason && <p class="notice bad">{reason}</p>}
            <Notes tone="bad" title={t('You cannot release it now')} notes={review?.blockers} />
            <Notes tone="warn" title={t('Look twice')} notes={review?.warnings} />
            <div class={review ? 'halves' : 'stack'}>
              <Card title={t('Details')}>
                <Statement submission={submission} />
              </Card>
              {review && <Changes review={review} />}
            </div>
            {report && <Report report={report} />}
            <Files key={review?.basis} id={id} files={submission.files} />
          </>
        );
      }}
    </Await>
  );
}

function Notes({ tone, title, notes = [] }: { tone: string; title: string; notes?: string[] }): VNode | null {
  if (notes.length === 0) return null;
  return (
    <div class={`notice ${tone}`}>
      <strong>{title}</strong>
      <ul lang="en">
        {notes.map((note) => (
          <li key={note}>{note}</li>
        ))}
      </ul>
    </div>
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
