import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { CallResult } from '../../../../src/core/result.js';
import { exactJson } from '../../exact-text.js';
import { count, duration } from '../../format.js';
import { link } from '../../place.js';
import { Outcome } from '../../ui/badges.js';
import { JsonBlock } from '../../ui/code.js';
import { Card } from '../../ui/layout.js';
import { Empty, Failure } from '../../ui/states.js';
import { StoredFiles } from '../../ui/stored-file.js';
import { useViewer } from '../../viewer.js';
import { t } from '../../words.js';
import { MissingAccounts } from '../accounts.js';
import type { LiveCall } from './live-call.js';

export function RunView({ call, id }: { call: LiveCall; id: string }): VNode {
  const { admin } = useViewer();
  const { busy, error, result, progress } = call;
  const view = useRef<HTMLDivElement>(null);
  // On a narrow screen it lies below the form.
  useLayoutEffect(() => {
    if (busy) view.current?.scrollIntoView({ block: 'nearest' });
  }, [busy]);
  return (
    <div ref={view} class="stack run">
      <Card title={t('Result')}>
        <Failure error={error} />
        {busy && (
          <label class="field">
            <span class="muted">{progress?.message ?? t('Running')}</span>
            {progress?.total ? (
              <progress key="known" value={progress.done} max={progress.total} />
            ) : (
              <progress key="unknown" />
            )}
          </label>
        )}
        {result && <Result result={result} resent={call.resent} />}
        {!busy && <OpenRun call={call} />}
        {!busy && !error && !result && !call.open && (
          <Empty title={t('Nothing has run yet')}>{t('Fill in the input and press Run.')}</Empty>
        )}
      </Card>
      {(busy || result || call.logs.length > 0) &&
        (admin ? <Logs call={call} id={id} /> : <small>{t("Only admins see a call's logs.")}</small>)}
    </div>
  );
}

function OpenRun({ call: { open, result, start, forgetOpen } }: { call: LiveCall }): VNode | null {
  if (!open) return null;
  return (
    <>
      {!result && (
        <p class="notice warn">{t('The outcome of your last run has not come. It may have taken effect.')}</p>
      )}
      <div class="row">
        <button type="button" onClick={() => start(open.input)}>
          {t('Get its outcome')}
        </button>
        <button type="button" class="quiet" onClick={forgetOpen}>
          {t('Forget this run')}
        </button>
      </div>
      <small>
        {t(
          'This sends it again with the same key, so it runs only if it has not yet. So does Run with the same input, until you forget this run.',
        )}
      </small>
    </>
  );
}

function Result({ result, resent }: { result: CallResult; resent: boolean | undefined }): VNode {
  const { anonymous } = useViewer();
  const error = result.ok ? undefined : result.error;
  const degraded = result.ok ? result.degraded : undefined;
  const waiting = error?.details.waiting === true;
  const callId = waiting && typeof error.details.call_id === 'string' ? error.details.call_id : result.call_id;
  return (
    <>
      <div class="row" role="status">
        <Outcome
          call={{
            status: waiting ? 'waiting' : 'done',
            error_code: error?.code,
            degraded: degraded && true,
            replayed: resent ? undefined : result.replayed,
          }}
        />
        <span class="muted grow">
          {[
            duration(result.duration_ms),
            result.version,
            result.attempts > 1 && t('{n} attempts', { n: result.attempts }),
          ]
            .filter(Boolean)
            .join(' · ')}
        </span>
        {!anonymous && <a href={link(['calls', callId])}>{t('Open the trace')}</a>}
      </div>
      {resent && result.replayed && !waiting && (
        <p class="notice">{t('This is the outcome of the run that you had started. Nothing ran twice.')}</p>
      )}
      {waiting && error.code === 'APPROVAL_REQUIRED' && (
        <p class="notice warn">
          {t(
            'It waits for approval, and then runs by itself. Nobody may approve their own call, so ask an admin or another approver.',
          )}
        </p>
      )}
      {error && (!waiting || error.code !== 'APPROVAL_REQUIRED' || 'same_as_unsettled' in error.details) && (
        <p class={`notice ${waiting ? 'warn' : 'bad'}`}>{error.message}</p>
      )}
      <MissingAccounts error={error} />
      {degraded && <p class="notice warn mono">{exactJson(degraded)}</p>}
      {result.repairs?.map(({ path, message }) => (
        <p key={path} class="notice">
          <code>{path}</code> {message}
        </p>
      ))}
      {result.ok && <StoredFiles value={result.output} />}
      {result.ok && <JsonBlock value={result.output} label={t('Output')} />}
    </>
  );
}

function Logs({ call: { logs, dropped, busy }, id }: { call: LiveCall; id: string }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [logs]);
  return (
    <Card title={t('Logs')} actions={dropped > 0 && <small>{t('{n} lines left out', { n: count(dropped) })}</small>}>
      <div
        ref={box}
        class="logs"
        role="log"
        aria-label={t('Logs')}
        tabIndex={0}
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) =>
          (following.current = scrollTop + clientHeight >= scrollHeight - 20)
        }
      >
        {logs.length === 0 && <span class="muted">{busy ? t('No lines yet') : t('It logged nothing.')}</span>}
        {logs.map((line) => {
          const { level, skill, message, data } = line.log;
          return (
            <p key={line} data-level={level}>
              <span class="muted number">{duration(line.at_ms)}</span>
              <b>{level}</b>
              <span>
                {skill && skill !== id && <span class="muted">{skill}: </span>}
                {message} {data && <span class="muted">{exactJson(data)}</span>}
              </span>
            </p>
          );
        })}
      </div>
    </Card>
  );
}
