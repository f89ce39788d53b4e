import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Json } from '../../../../src/core/json.js';
import type { SkillDetail } from '../../../../src/core/listing.js';
import { useDraft } from '../../drafts.js';
import { exactJson } from '../../exact-text.js';
import { parseJson } from '../../parse-json.js';
import { Segments } from '../../ui/controls.js';
import { Card } from '../../ui/layout.js';
import { Failure } from '../../ui/states.js';
import { t } from '../../words.js';
import { type FormField, formOf, holdsSecret } from './form-fields.js';
import { changeAt, FieldError, type Typed, toInput, toTyped } from './form-values.js';
import { useLiveCall } from './live-call.js';
import { RunView } from './run-view.js';
import { type FormState, JsonFilePicker, SchemaForm } from './schema-form.js';
import { TerminalLines } from './terminal-lines.js';
import { useUploads } from './uploads.js';

type Editor = { typed: Typed } | { json: string };

export function TryIt({ skill, reference }: { skill: SkillDetail; reference: string }): VNode {
  const schema = skill.input_schema ?? {};
  const [root, stored] = useMemo(() => [formOf(schema), !holdsSecret(schema)] as const, [skill]);
  const hasForm = root.control === 'group';
  const blank: Editor = hasForm ? { typed: {} } : { json: '{}' };
  const [kept, setEditor, clear] = useDraft<Editor>(`try:${reference}`, blank, { stored });
  const editor = hasForm || 'json' in kept ? kept : blank;
  const [complaint, setComplaint] = useState<Error>();
  const uploads = useUploads();
  const call = useLiveCall(reference, { keyed: Boolean(skill.side_effect || skill.approval_required), stored });
  const lacksFile = uploads.open.length > 0;
  const input = lacksFile
    ? new Error(t('Nothing ran, because a file is not uploaded yet. Wait for it or leave it out, then press Run.'))
    : read(editor, root);

  const edit = (change: (last: Editor) => Editor): void => {
    setComplaint(undefined);
    setEditor(change);
  };
  const editJson = (json: string): void => edit(() => ({ json }));
  /** Stays with JSON where the form would lose something. */
  const show = (value: Json, mode: 'form' | 'json'): boolean => {
    const typed = mode === 'form' && hasForm ? toTyped(root, value) : undefined;
    edit(() => (typed ? { typed } : { json: exactJson(value, 2) }));
    return typed !== undefined;
  };
  const switchTo = (mode: 'form' | 'json'): void => {
    if (input instanceof Error) setComplaint(input);
    else if (!show(input, mode) && mode === 'form')
      setComplaint(new Error(t('The form cannot hold this input exactly, so it stays as JSON.')));
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    setComplaint(input instanceof Error ? input : undefined);
    if (!(input instanceof Error)) call.start(input);
  };
  const form: FormState = {
    uploads,
    problem: complaint instanceof FieldError ? complaint : undefined,
    onChange: (path, change) =>
      edit((last) => ('typed' in last ? { typed: changeAt(last.typed, path, change) } : last)),
  };

  return (
    <div class="halves top">
      <div class="stack">
        <Card
          title={t('Input')}
          actions={
            hasForm && (
              <Segments<'form' | 'json'>
                label={t('Editor')}
                value={'json' in editor ? 'json' : 'form'}
                onChange={switchTo}
                choices={[
                  ['form', t('Form')],
                  ['json', 'JSON'],
                ]}
              />
            )
          }
        >
          {Boolean(skill.examples?.length) && (
            <div class="row tight">
              {skill.examples?.slice(0, 6).map((example, at) => (
                <button
                  key={at}
                  type="button"
                  class="small"
                  title={example.request}
                  disabled={lacksFile}
                  onClick={() => show(example.input, 'form')}
                >
                  {t('Example {n}', { n: at + 1 })}
                </button>
              ))}
            </div>
          )}
          <form
            class="stack"
            onSubmit={submit}
            onKeyDown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && submit(event)}
          >
            {'json' in editor ? (
              <div class="field">
                <textarea
                  class="mono tall"
                  aria-label={t('Input as JSON')}
                  spellcheck={false}
                  value={editor.json}
                  onInput={({ currentTarget }) => editJson(currentTarget.value)}
                />
                {root.holdsFile && <JsonFilePicker field={t('File')} uploads={uploads} onText={editJson} />}
              </div>
            ) : (
              <SchemaForm field={root} path={[]} typed={editor.typed} form={form} />
            )}
            {!form.problem && <Failure error={complaint} />}
            {skill.side_effect && (
              <p class="notice warn">{t('This is a real call, and this skill may change things.')}</p>
            )}
            <div class="row">
              <button type="submit" class="primary" aria-busy={call.busy}>
                {t('Run')}
              </button>
              <small class="extra">Ctrl + Enter</small>
              {call.busy && !skill.side_effect && (
                <button type="button" onClick={call.stop}>
                  {t('Stop')}
                </button>
              )}
              <span class="grow" />
              <button
                type="button"
                class="quiet"
                disabled={lacksFile}
                onClick={() => {
                  setComplaint(undefined);
                  clear();
                }}
              >
                {t('Clear')}
              </button>
            </div>
          </form>
        </Card>
        <TerminalLines id={skill.id} reference={reference} input={input} />
      </div>
      <RunView call={call} id={skill.id} />
    </div>
  );
}

function read(editor: Editor, root: FormField): Json | Error {
  try {
    return 'json' in editor ? parseJson(editor.json.trim() || '{}', t('Input')) : (toInput(root, editor.typed) ?? {});
  } catch (error) {
    return error as Error;
  }
}
