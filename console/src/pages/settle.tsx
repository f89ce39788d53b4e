import type { VNode } from 'preact';
import type { CallRecord } from '../../../src/core/call-record.js';
import { path, post } from '../api.js';
import { parseJson } from '../parse-json.js';
import { useGet } from '../requests.js';
import { JsonBlock } from '../ui/code.js';
import { Ask, Field, textOf } from '../ui/controls.js';
import { Facts } from '../ui/layout.js';
import { t } from '../words.js';

/** The two answers to a call of unknown outcome. */
export function Settle({ call, onSettled }: { call: CallRecord; onSettled: () => void }): VNode {
  const settle = (settlement: object): Promise<void> =>
    post(path`v1/calls/${call.call_id}/settle`, settlement).then(onSettled);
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
      >
        <Evidence call={call} />
        <Field label={t('Output')} hint={t("JSON that fits the skill's output schema. A repeat of the call gets it.")}>
          <textarea name="output" class="mono" rows={4} spellcheck={false} />
        </Field>
      </Ask>
      <Ask
        label={t('It had no effect')}
        title={t('Settle this call of {skill} as failed?', { skill: call.skill })}
        act={() => settle({ outcome: 'failed' })}
      >
        <Evidence call={call} />
        <p>{t('The call may then be made again. If it did take effect, that would happen twice.')}</p>
      </Ask>
    </>
  );
}

/** What tells this call from others like it. A list leaves a long input out, so the call is read again. */
function Evidence({ call }: { call: CallRecord }): VNode {
  const { input, idempotency_key: key } = useGet<CallRecord>(path`v1/calls/${call.call_id}`).data ?? call;
  return (
    <>
      <Facts
        facts={[
          [t('Call id'), <code>{call.call_id}</code>],
          [t('Idempotency key'), key && <code>{key}</code>],
        ]}
      />
      {input !== undefined && <JsonBlock value={input} label={t('Input')} />}
    </>
  );
}
