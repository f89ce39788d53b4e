import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';
import { Field } from '../../../ui/controls.js';
import type { Remark } from './write-manifest.js';

/** By place. */
export const RemarksContext = createContext<ReadonlyMap<string, Remark[]>>(new Map());

interface ControlProps<Value> {
  place: string;
  label: string;
  hint?: string;
  required?: boolean;
  value: Value;
  onValue: (value: Value) => void;
}

export interface TextProps extends ControlProps<string> {
  /** The class of a text area, for a value that may have several lines. */
  area?: string;
  maxLength?: number;
  /** Rewrites the value when the field is left. */
  tidy?: (value: string) => string;
  onPaste?: (event: ClipboardEvent) => void;
}

export function Text({ area, tidy, value, onValue, ...props }: TextProps): VNode {
  const shared = {
    ...useRemarked(props.place),
    required: props.required,
    maxLength: props.maxLength,
    value,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onValue(currentTarget.value),
    onBlur: () => tidy && tidy(value) !== value && onValue(tidy(value)),
    onPaste: props.onPaste,
  };
  return (
    <Control {...props}>
      {area ? <textarea class={area} spellcheck={!area.includes('mono')} {...shared} /> : <input {...shared} />}
    </Control>
  );
}

export function Choice<Value extends string>(props: ControlProps<Value> & { choices: [Value, string][] }): VNode {
  const { value, choices } = props;
  return (
    <Control {...props}>
      <select
        {...useRemarked(props.place)}
        value={value}
        onChange={({ currentTarget }) => props.onValue(currentTarget.value as Value)}
      >
        {choices.map(([choice, title]) => (
          <option key={choice} value={choice}>
            {title}
          </option>
        ))}
      </select>
    </Control>
  );
}

/** What was found at a place. It takes the focus where the place has no control. */
export function Remarks({ place }: { place: string }): VNode | null {
  const remarks = useContext(RemarksContext).get(place);
  if (!remarks) return null;
  return (
    <div id={`remarks-${place}`} class="remarks">
      {remarks.map(({ severity, message }, at) => (
        <p key={at} class={`notice ${severity === 'error' ? 'bad' : 'warn'}`} data-remark={severity} tabIndex={-1}>
          {message}
        </p>
      ))}
    </div>
  );
}

/** Goes to the first error, or else to the first warning. */
export function focusFirstRemark(form: HTMLElement): void {
  const first =
    form.querySelector<HTMLElement>('[data-remark=error]') ?? form.querySelector<HTMLElement>('[data-remark]');
  first?.focus({ preventScroll: true });
  first?.scrollIntoView({ block: 'center' });
}

function Control(props: { place: string; label: string; hint?: string; children: ComponentChildren }): VNode {
  return (
    <div class="control">
      <Field label={props.label} hint={props.hint}>
        {props.children}
      </Field>
      <Remarks place={props.place} />
    </div>
  );
}

function useRemarked(place: string): object {
  const remarks = useContext(RemarksContext).get(place);
  if (!remarks) return {};
  const invalid = remarks.some(({ severity }) => severity === 'error');
  return {
    'aria-invalid': invalid,
    'aria-describedby': `remarks-${place}`,
    'data-remark': invalid ? 'error' : 'warning',
  };
}
