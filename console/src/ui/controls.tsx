import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { setQuery } from '../place.js';
import { useAction } from '../requests.js';
import { t } from '../words.js';
import { Failure } from './states.js';

export function Field({
  label,
  hint,
  children,
}: {
  label: ComponentChildren;
  hint?: string;
  children: ComponentChildren;
}): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}

/** A form's text field, without stray spaces. */
export function textOf(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === 'string' ? value.trim() : '';
}

interface FilterProps {
  name: string;
  label: string;
  query: Record<string, string>;
}

export function ChoiceFilter({ name, label, query, choices }: FilterProps & { choices: [string, string][] }): VNode {
  const value = query[name] ?? '';
  const unlisted = value !== '' && !choices.some(([choice]) => choice === value);
  return (
    <select
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value, cursor: undefined })}
    >
      <option value="">{label}</option>
      {unlisted && <option>{value}</option>}
      {choices.map(([choice, title]) => (
        <option key={choice} value={choice}>
          {title}
        </option>
      ))}
    </select>
  );
}

/** For an exact match on the server, so it applies on Enter or on leaving the field. */
export function TextFilter({ name, label, query }: FilterProps): VNode {
  const applied = query[name] ?? '';
  const [text, setText] = useState(applied);
  useEffect(() => setText(applied), [applied]);
  const apply = (value: string): void => setQuery({ [name]: value.trim(), cursor: undefined });
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={text}
      onInput={({ currentTarget: { value } }) => (value === '' && applied ? apply('') : setText(value))}
      onChange={({ currentTarget }) => apply(currentTarget.value)}
    />
  );
}

export function Segments<Value extends string>(props: {
  label: string;
  choices: [Value, string][];
  value: Value;
  onChange: (value: Value) => void;
}): VNode {
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {props.choices.map(([value, title]) => (
        <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {title}
        </button>
      ))}
    </div>
  );
}

interface AskProps {
  label: string;
  title: string;
  tone?: 'primary' | 'danger';
  disabled?: boolean;
  children?: ComponentChildren;
  act: (form: FormData) => Promise<unknown>;
  /** Asks the server whether the action took effect, if its reply is lost. */
  happened?: (form: FormData) => Promise<boolean>;
}

/** A button that opens a dialog, which stays open with the server's message if the action fails. */
export function Ask(props: AskProps): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={props.tone} disabled={props.disabled} onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {open && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

interface DialogProps extends Omit<AskProps, 'act'> {
  /** Without it, the dialog only informs. */
  act: AskProps['act'] | undefined;
  closeLabel?: string;
  onClose: () => void;
}

const HoldConfirm = createContext<(held: boolean) => void>(() => {});

/** Keeps the dialog around the caller from being confirmed, while it loads what the user must read first. */
export function useHoldConfirm(held: boolean): void {
  const hold = useContext(HoldConfirm);
  useLayoutEffect(() => hold(held), [held]);
}

export function Dialog({ label, title, tone, children, act, happened, closeLabel, onClose }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  const [held, hold] = useState(false);
  const titleId = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const submit = (form: FormData): void => {
    if (!act) return;
    const close = (): void => dialog.current?.close();
    const check = async (): Promise<boolean> => {
      const done = Boolean(await happened?.(form));
      if (done) close();
      return done;
    };
    action.run(() => act(form).then(close), happened && check);
  };
  // Closing would not stop the action, and would hide how it ends.
  const holdOpen = (event: Event): void => {
    if (action.busy) event.preventDefault();
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={onClose}
      onCancel={holdOpen}
      onKeyDown={(event) => event.key === 'Escape' && holdOpen(event)}
    >
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          submit(new FormData(event.currentTarget));
        }}
      >
        <h2 id={titleId}>{title}</h2>
        <HoldConfirm.Provider value={hold}>{children}</HoldConfirm.Provider>
        <Failure error={action.error} />
        <div class="row end">
          <button type="button" disabled={action.busy} onClick={() => dialog.current?.close()}>
            {closeLabel ?? t('Cancel')}
          </button>
          {act && (
            <button
              type="submit"
              disabled={held}
              class={tone === 'danger' ? 'danger solid' : 'primary'}
              aria-busy={action.busy}
            >
              {label}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
