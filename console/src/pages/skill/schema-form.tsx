import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { exactJson } from '../../exact-text.js';
import { Field } from '../../ui/controls.js';
import { Failure } from '../../ui/states.js';
import { t } from '../../words.js';
import { ChosenFile, FilePicker } from './file-picker.js';
import type { FormField } from './form-fields.js';
import { type FieldError, type FieldPath, itemsIn, nameOf, partIn, type Typed, textIn } from './form-values.js';
import type { Uploads } from './uploads.js';

export interface FormState {
  uploads: Uploads;
  problem: FieldError | undefined;
  onChange: (path: FieldPath, change: (last: Typed) => Typed) => void;
}

interface Props {
  field: FormField;
  path: FieldPath;
  typed: Typed;
  form: FormState;
}

/** The properties of a group. */
export function SchemaForm({ field, path, typed, form }: Props): VNode {
  return (
    <>
      {field.children.map((child) => (
        <Part
          key={child.name}
          field={child}
          path={[...path, child.name]}
          typed={partIn(typed, child.name)}
          form={form}
        />
      ))}
    </>
  );
}

/** Uploads a file, and writes its reference into JSON at the cursor of the text area beside it. */
export function JsonFilePicker(props: { field: string; uploads: Uploads; onText: (text: string) => void }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const insert = (ref: string): void => {
    const area = box.current?.parentElement?.querySelector('textarea');
    area?.setRangeText(JSON.stringify(ref));
    if (area) props.onText(area.value);
  };
  return (
    <div ref={box} class="field">
      <small>{t('Choose a file to put its reference at the cursor.')}</small>
      <FilePicker field={props.field} uploads={props.uploads} multiple={false} onStored={insert} />
    </div>
  );
}

function Part(props: Props): VNode {
  const { field, path, form } = props;
  const { control, description } = field;
  const label = <Label field={field} path={path} />;
  if (control === 'group' || control === 'list') {
    return (
      <fieldset class="stack">
        <legend>{label}</legend>
        {description && <small>{description}</small>}
        {control === 'group' ? <SchemaForm {...props} /> : <List {...props} />}
      </fieldset>
    );
  }
  if (control === 'file' || control === 'files') {
    return (
      <div class="field">
        <span>{label}</span>
        <Files {...props} />
        {description && <small>{description}</small>}
      </div>
    );
  }
  const problem = form.problem && nameOf(form.problem.path) === nameOf(path) ? form.problem : undefined;
  const onText = (text: string): void => form.onChange(path, () => text);
  return (
    <div class="field">
      <Field label={label} hint={description}>
        <Control field={field} value={textIn(props.typed)} problem={problem} onText={onText} />
      </Field>
      {field.holdsFile && <JsonFilePicker field={nameOf(path)} uploads={form.uploads} onText={onText} />}
      <Failure error={problem} />
    </div>
  );
}

function Label({ field: { control, type, required }, path }: Pick<Props, 'field' | 'path'>): VNode {
  const shown: Partial<Record<typeof control, string>> = { json: `${type} JSON`, file: t('file'), files: t('files') };
  const last = path.at(-1);
  const isItem = typeof last === 'number';
  return (
    <>
      {isItem ? nameOf(path) : last}{' '}
      <span class="muted">
        {[shown[control] ?? type, required && !isItem && t('required')].filter(Boolean).join(' · ')}
      </span>
    </>
  );
}

function List({ field, path, typed, form }: Props): VNode {
  const change = (edit: (items: Typed[]) => Typed[]): void => form.onChange(path, (last) => edit(itemsIn(last)));
  return (
    <>
      {itemsIn(typed).map((item, at) => (
        <div key={at} class="list-item">
          <Part field={field.children[0] as FormField} path={[...path, at]} typed={item} form={form} />
          <button
            type="button"
            class="small"
            // An upload finds its item by position.
            disabled={form.uploads.open.length > 0}
            onClick={() => change((items) => items.toSpliced(at, 1))}
          >
            {t('Remove {name}', { name: nameOf([...path, at]) })}
          </button>
        </div>
      ))}
      <div class="row">
        <button type="button" class="small" onClick={() => change((items) => [...items, ''])}>
          {t('Add to {name}', { name: nameOf(path) })}
        </button>
      </div>
    </>
  );
}

function Files({ field, path, typed, form }: Props): VNode {
  const multiple = field.control === 'files';
  const refs = (multiple ? itemsIn(typed) : [typed]).map(textIn);
  const add = (ref: string): void => form.onChange(path, (last) => (multiple ? [...itemsIn(last), ref] : ref));
  const remove = (at: number): void => form.onChange(path, (last) => (multiple ? itemsIn(last).toSpliced(at, 1) : ''));
  return (
    <>
      {refs.map((ref, at) => ref && <ChosenFile key={ref} reference={ref} onRemove={() => remove(at)} />)}
      <FilePicker field={nameOf(path)} uploads={form.uploads} multiple={multiple} onStored={add} />
    </>
  );
}

interface ControlProps {
  field: FormField;
  value: string;
  problem: Error | undefined;
  onText: (text: string) => void;
}

function Control({ field, value, problem, onText }: ControlProps): VNode {
  const element = useRef<HTMLElement | null>(null);
  useLayoutEffect(() => problem && element.current?.focus(), [problem]);
  const placeholder = field.default === undefined ? '' : t('Default: {value}', { value: exactJson(field.default) });
  const onInput = ({ currentTarget }: { currentTarget: { value: string } }): void => onText(currentTarget.value);
  if (field.control === 'choice') {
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
  }
  const ref = (node: HTMLElement | null): void => void (element.current = node);
  const shared = { ref, value, placeholder, onInput, 'aria-invalid': Boolean(problem) };
  if (field.control === 'number') return <input {...shared} />;
  return <textarea {...shared} rows={1} class={field.control === 'json' ? 'mono' : undefined} spellcheck={false} />;
}
