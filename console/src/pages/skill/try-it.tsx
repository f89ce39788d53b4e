import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Json } from '../../../../src/core/json.js';
import type { SkillDetail } from '../../../../src/core/listing.js';
import { cliLine, curlLine } from '../../command-lines.js';
import { exactJson } from '../../exact-text.js';
import { parseJson } from '../../parse-json.js';
import { Code } from '../../ui/code.js';
import { Segments } from '../../ui/controls.js';
import { Card } from '../../ui/layout.js';
import { Failure } from '../../ui/states.js';
import { useViewer } from '../../viewer.js';
import { t } from '../../words.js';
import { type Drafts, type FormField, fieldsOf, toDrafts, toInput } from './form-fields.js';
import { useLiveCall } from './live-call.js';
import { RunView } from './run-view.js';
import { SchemaForm } from './schema-form.js';

type Editor = { drafts: Drafts } | { json: string };

export function TryIt({ skill, reference }: { skill: SkillDetail; reference: string }): VNode {
  const { anonymous } = useViewer();
  const fields = useMemo(() => fieldsOf(skill.input_schema ?? {}), [skill]);
  const [editor, setEditor] = useState<Editor>(fields.length > 0 ? { drafts: {} } : { json: '{}' });
  const [complaint, setComplaint] = useState<Error>();
  const call = useLiveCall(reference);
  const { input, error } = read(editor, fields);

  const edit = (change: (last: Editor) => Editor): void => {
    setComplaint(undefined);
    setEditor(change);
  };
  /** Stays with JSON where the form would lose something. */
  const show = (value: Json, mode: 'form' | 'json'): boolean => {
    const drafts = mode === 'form' && fields.length > 0 ? toDrafts(fields, value) : undefined;
    edit(() => (drafts ? { drafts } : { json: exactJson(value, 2) }));
    return drafts !== undefined;
  };
  const switchTo = (mode: 'form' | 'json'): void => {
    if (input === undefined) setComplaint(error);
    else if (!show(input, mode) && mode === 'form')
      setComplaint(new Error(t('The form cannot hold this input exactly, so it stays as JSON.')));
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    setComplaint(error);
    if (input !== undefined) call.start(input);
  };

  return (
    <div class="halves top">
      <div class="stack">
        <Card
          title={t('Input')}
          actions={
            fields.length > 0 && (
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
              <textarea
                class="mono tall"
                aria-label={t('Input as JSON')}
                spellcheck={false}
                value={editor.json}
                onInput={({ currentTarget: { value } }) => edit(() => ({ json: value }))}
              />
            ) : (
              <SchemaForm
                fields={fields}
                drafts={editor.drafts}
                onDraft={(key, text) =>
                  edit((last) => ('drafts' in last ? { drafts: { ...last.drafts, [key]: text } } : last))
                }
              />
            )}
            <Failure error={complaint} />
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
            </div>
          </form>
        </Card>
        <Card title={t('The same call from a terminal')}>
          {input === undefined ? (
            <p class="muted">{error?.message}</p>
          ) : (
            <>
              <Code label="curl" text={curlLine(document.baseURI, reference, input, !anonymous)} />
              <Code label="CLI" text={cliLine(reference, input)} />
            </>
          )}
        </Card>
      </div>
      <RunView call={call} id={skill.id} />
    </div>
  );
}

function read(editor: Editor, fields: FormField[]): { input?: Json; error?: Error } {
  try {
    return {
      input: 'json' in editor ? parseJson(editor.json.trim() || '{}', t('Input')) : toInput(fields, editor.drafts),
    };
  } catch (error) {
    return { error: error as Error };
  }
}
