import type { VNode } from 'preact';
import { path, post } from '../../api.js';
import { exactJson } from '../../exact-text.js';
import { useAction } from '../../requests.js';
import { Field } from '../../ui/controls.js';
import { Failure } from '../../ui/states.js';
import { t } from '../../words.js';
import type { Drafts, FormField } from './form-fields.js';

interface Props {
  fields: FormField[];
  drafts: Drafts;
  onDraft: (key: string, text: string) => void;
}

interface ControlProps {
  field: FormField;
  value: string;
  onValue: (text: string) => void;
}

export function SchemaForm({ fields, drafts, onDraft }: Props): VNode {
  return (
    <>
      {fields.map((field) => {
        const label = (
          <>
            {field.path.at(-1)}{' '}
            <span class="muted">
              {[field.control === 'json' ? `${field.type} JSON`.trim() : field.type, field.required && t('required')]
                .filter(Boolean)
                .join(' · ')}
            </span>
          </>
        );
        return field.control === 'group' ? (
          <fieldset key={field.key} class="stack">
            <legend>{label}</legend>
            {field.description && <small>{field.description}</small>}
            <SchemaForm fields={field.children} drafts={drafts} onDraft={onDraft} />
          </fieldset>
        ) : (
          <Field key={field.key} label={label} hint={field.description}>
            <Control field={field} value={drafts[field.key] ?? ''} onValue={(text) => onDraft(field.key, text)} />
          </Field>
        );
      })}
    </>
  );
}

function Control({ field, value, onValue }: ControlProps): VNode {
  const placeholder = field.default === undefined ? '' : t('Default: {value}', { value: exactJson(field.default) });
  const onInput = ({ currentTarget }: { currentTarget: { value: string } }): void => onValue(currentTarget.value);
  switch (field.control) {
    case 'choice':
      return (
        <select value={value} onChange={onInput}>
          <option value="">{placeholder || t('Not given')}</option>
          {field.choices.map((choice, at) => (
            <option key={at} value={JSON.stringify(choice)}>
              {typeof choice === 'string' && choice ? choice : JSON.stringify(choice)}
            </option>
          ))}
        </select>
      );
    case 'number':
      return <input value={value} placeholder={placeholder} onInput={onInput} />;
    case 'file':
      return <FileControl field={field} value={value} onValue={onValue} />;
    default:
      return (
        <textarea
          rows={1}
          class={field.control === 'json' ? 'mono' : undefined}
          spellcheck={false}
          value={value}
          placeholder={placeholder}
          onInput={onInput}
        />
      );
  }
}

function FileControl({ value, onValue }: ControlProps): VNode {
  const upload = useAction();
  const send = (file: File | undefined): void => {
    onValue('');
    if (file)
      upload.run(async () => onValue((await post<{ ref: string }>(path`v1/files?name=${file.name}`, file)).ref));
  };
  return (
    <>
      <input type="file" disabled={upload.busy} onChange={({ currentTarget }) => send(currentTarget.files?.[0])} />
      <small class="mono">{upload.busy ? t('Uploading…') : value}</small>
      <Failure error={upload.error} />
    </>
  );
}
