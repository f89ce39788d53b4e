import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { CallRecord } from '../../../src/core/call-record.js';
import type { CallTree } from '../../../src/telemetry/insight-shapes.js';
import { path, post } from '../api.js';
import { callerName, duration, moment } from '../format.js';
import { link } from '../place.js';
import { useGet } from '../requests.js';
import { Outcome } from '../ui/badges.js';
import { Ask } from '../ui/controls.js';
import { Card, Facts, Heading } from '../ui/layout.js';
import { Await } from '../ui/states.js';
import { StoredFiles } from '../ui/stored-file.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';
import { Payload } from './payload.js';
import { Settle } from './settle.js';
import { stepName, Waterfall } from './waterfall.js';

export function CallPage({ id }: { id: string }): VNode {
  const { admin, id: user, tenant } = useViewer();
  const [everyMs, setEveryMs] = useState<number>();
  const loaded = useGet<CallRecord>(path`v1/calls/${id}`, everyMs);
  const tree = useGet<CallTree>(path`v1/calls/${id}/tree`, everyMs);
  const status = loaded.data?.status;
  const unknown = loaded.data?.error_code === 'OUTCOME_UNKNOWN' && !loaded.data.replayed;
  // Someone else may settle it meanwhile.
  const mayChange = unknown || (status !== undefined && status !== 'done');
  useEffect(() => setEveryMs(mayChange ? 2000 : undefined), [mayChange]);
  const reload = (): void => {
    loaded.reload();
    tree.reload();
  };

  return (
    <Await of={loaded}>
      {(call) => (
        <>
          <Heading
            back={[t('Calls'), link(['calls'])]}
            title={
              <>
                {call.skill} <Outcome call={call} />
              </>
            }
            actions={
              <>
                {admin && unknown && <Settle call={call} onSettled={reload} />}
                {call.cancellable && (
                  <Ask
                    label={t('Stop the call')}
                    tone="danger"
                    title={t('Stop this call of {skill}?', { skill: call.skill })}
                    act={() => post(path`v1/calls/${id}/cancel`).then(reload)}
                  >
                    {call.status === 'running' && <p>{t('A change that it has begun may still take effect.')}</p>}
                  </Ask>
                )}
              </>
            }
          />
          {call.settled && <Settled settled={call.settled} />}
          {call.cancel_requested && (
            <p class="notice">{t('It was told to stop, and ends once what it has begun is finished or settled.')}</p>
          )}
          {call.error_message && !call.settled && (
            <p class={`notice ${call.status === 'done' && !call.ok ? 'bad' : 'warn'}`}>{call.error_message}</p>
          )}
          <Card title={t('Waterfall')}>
            <Await of={tree}>{(calls) => <Waterfall tree={calls} />}</Await>
          </Card>
          <div class="halves">
            <Card title={t('Details')}>
              <Details call={call} />
            </Card>
            <Card title={t('Input and result')}>
              {call.input !== undefined && <Payload title={t('Input')} value={call.input} />}
              {call.result && (
                <Payload title={t('Result')} value={call.result.ok ? call.result.output : call.result.error} />
              )}
              {call.result?.ok && call.caller === user && call.tenant === tenant && (
                <StoredFiles value={call.result.output} />
              )}
              {call.input === undefined && (
                <p class="muted">
                  {call.result
                    ? t('The log does not keep the input, unless the operator sets call_log.payloads.')
                    : t('The log does not keep these, unless the operator sets call_log.payloads.')}
                </p>
              )}
              {call.output_schema && <Payload title={t('Output schema')} value={call.output_schema} />}
            </Card>
          </div>
        </>
      )}
    </Await>
  );
}

function Settled({ settled: { by, tenant, at, outcome } }: { settled: NonNullable<CallRecord['settled']> }): VNode {
  const values = { who: callerName({ caller: by, tenant }), time: moment(at) };
  return (
    <p class="notice">
      {outcome === 'succeeded'
        ? t('Its outcome was unknown. On {time}, {who} recorded that it took effect, and gave the result.', values)
        : t('Its outcome was unknown. On {time}, {who} recorded that it had no effect.', values)}
    </p>
  );
}

function Details({ call }: { call: CallRecord }): VNode {
  const callLink = (id?: string): VNode | undefined =>
    id === undefined ? undefined : (
      <a class="mono" href={link(['calls', id])}>
        {id}
      </a>
    );
  return (
    <Facts
      facts={[
        [
          t('Skill'),
          <a href={link(['skills', call.skill])}>{call.version ? `${call.skill}@${call.version}` : call.skill}</a>,
        ],
        [t('Caller'), callerName(call)],
        [t('Via'), call.door],
        [t('Started'), moment(call.started_at)],
        [t('Duration'), duration(call.duration_ms)],
        [t('Attempts'), call.attempts],
        [t('Called by'), callLink(call.parent_id)],
        [t('Step'), call.step && stepName(call.step)],
        [t('Waits for'), callLink(call.waits_for)],
        [t('Idempotency key'), call.idempotency_key && <code>{call.idempotency_key}</code>],
        [t('Call id'), <code>{call.call_id}</code>],
        [t('Trace id'), <code>{call.trace_id}</code>],
      ]}
    />
  );
}
