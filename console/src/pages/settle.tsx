import type { VNode } from 'preact';
import type { CallRecord } from '../../../src/core/call-record.js';
import { get, path, post } from '../api.js';
import { callerName, moment } from '../format.js';
import { parseJson } from '../parse-json.js';
import { useGet } from '../requests.js';
import { Ask, Field, textOf } from '../ui/controls.js';
import { Facts } from '../ui/layout.js';
import { Await } from '../ui/states.js';
import { t } from '../words.js';
import { Payload } from './payload.js';

/** The two answers to a call of unknown outcome. */
export function Settle({ call, onSettled }: { call: CallRecord; onSettled: () => void }): VNode {
  const settle = (settlement: object): Promise<void> =>
    post(path`v1/calls/${call.call_id}/settle`, settlement).then(onSettled);
  const isSettledAs = (outcome: string) => async (): Promise<boolean> =>
    (await get<CallRecord>(path`v1/calls/${call.waits_for ?? call.call_id}`)).settled?.outcome === outcome;
  const succeeded = async (form: FormData): Promise<void> => {
    const output = textOf(form, 'output');
    await settle({ outcome: 'succeeded', ...(output && { output: parseJson(output, t('Output')) }) });
  };
  return (
    <>
      <Ask
        label={t('It took effect')}
        title={t('Settle this call of {skill} as succeeded?', { skill: call.skill })}
        act={succeeded}
        happened={isSettledAs('succeeded')}
      >
        <Evidence id={call.call_id} withSchema />
        <Field label={t('Output')} hint={t("JSON that fits the skill's output schema. A repeat of the call gets it.")}>
          <textarea name="output" class="mono" rows={4} spellcheck={false} />
        </Field>
      </Ask>
      <Ask
        label={t('It had no effect')}
        title={t('Settle this call of {skill} as failed?', { skill: call.skill })}
        act={() => settle({ outcome: 'failed' })}
        happened={isSettledAs('failed')}
      >
        <Evidence id={call.call_id} />
        <p>{t('The call may then be made again. If it did take effect, that would happen twice.')}</p>
      </Ask>
    </>
  );
}

/** What tells this call from others like it. A list leaves out a long input and the schema, so the call is read again. */
function Evidence({ id, withSchema }: { id: string; withSchema?: boolean }): VNode {
  return (
    <Await of={useGet<CallRecord>(path`v1/calls/${id}`)}>
      {(call) =>
        // For a stopped workflow, it is the step's call that is settled.
        call.waits_for ? (
          <Evidence id={call.waits_for} withSchema={withSchema} />
        ) : (
          <>
            <Facts
              facts={[
                [t('Skill'), `${call.skill}@${call.version}`],
                [t('Caller'), callerName(call)],
                [t('Started'), moment(call.started_at)],
                [t('Call id'), <code>{call.call_id}</code>],
                [t('Idempotency key'), call.idempotency_key ? <code>{call.idempotency_key}</code> : t('It had no key')],
              ]}
            />
            {call.input === undefined ? (
              <p class="muted">{t('Its input was not stored.')}</p>
            ) : (
              <Payload title={t('Input')} value={call.input} />
            )}
            {withSchema && <OutputSchema call={call} />}
          </>
        )
      }
    </Await>
  );
}

export function OutputSchema({ call: { output_schema } }: { call: CallRecord }): VNode {
  if (!output_schema) return <p class="muted">{t('There is no output schema, so any output fits.')}</p>;
  return <Payload title={t('Output schema')} value={output_schema} />;
}
