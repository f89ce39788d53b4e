import type { VNode } from 'preact';
import type { JsonObject } from '../../../../../src/core/json.js';
import { t } from '../../../words.js';
import { Choice, Text, type TextProps } from './controls.js';
import { type Column, choicesOf, type Item, isNumeric, newItem, type Values } from './draft.js';
import { Remove, useFocusAfterChange } from './list.js';
import { asOneNumber, partsOf, tidyNumber } from './typed-values.js';

const MAX_PREVIEWED = 6;

/** The control that suits a field's type. */
export function Value({ column, ...props }: TextProps & { column: Column }): VNode {
  const choices = choicesOf(column);
  if (column.type === 'json') return <Text area="mono short" hint="JSON" {...props} />;
  if (!choices) return <Text tidy={isNumeric(column) ? tidyNumber : undefined} {...props} />;
  const titleOf = (choice: string): string =>
    column.type === 'boolean' && choices.includes(choice) ? t(choice === 'true' ? 'Yes' : 'No') : choice;
  // A value that is no longer a choice stays in view, with its error.
  const offered = [...new Set(['', ...choices, props.value])];
  return <Choice {...props} choices={offered.map((choice) => [choice, titleOf(choice)])} />;
}

/** A control for each field, or one for the whole value. */
export function ValueFields(props: {
  place: string;
  prefix: string;
  columns: Column[];
  values: Values;
  onValues: (values: Values) => void;
}): VNode {
  const { place, prefix, columns, values, onValues } = props;
  if (values.json !== undefined || columns.length === 0) {
    const onValue = (json: string): void => onValues({ cells: {}, json });
    return (
      <Text
        place={`${place}/json`}
        label={prefix}
        hint="JSON"
        area="mono short"
        value={values.json ?? ''}
        onValue={onValue}
      />
    );
  }
  return (
    <div class="fields">
      {columns.map((column) => (
        <Value
          key={column.key}
          column={column}
          place={`${place}/${column.key}`}
          label={`${prefix} ${column.name || '…'}`}
          value={values.cells[column.key] ?? ''}
          onValue={(value) => onValues({ cells: { ...values.cells, [column.key]: value } })}
        />
      ))}
    </div>
  );
}

/** A control for each value. Pasted lines or cells become values at once, and other separators only on request. */
export function ValueList(props: {
  column: Column;
  name: string;
  items: Item[];
  onItems: (items: Item[]) => void;
}): VNode {
  const { column, items, onItems } = props;
  const focus = useFocusAfterChange();
  const numeric = isNumeric(column);
  const put = (at: number, removed: number, added: Item[]): void => {
    focus(`[data-key="${added.at(-1)?.key}"] :is(input, select)`);
    onItems(items.toSpliced(at, removed, ...added));
  };
  const paste = (event: ClipboardEvent, at: number): void => {
    const pasted = event.clipboardData?.getData('text') ?? '';
    const texts = pasted.split(/[\t\r\n]/).filter((text) => text.trim());
    if (texts.length < 2) return;
    event.preventDefault();
    const added = texts.map((text) => newItem(text.trim().replace(/[,;，；、]$/, '')));
    const { value, selectionStart, selectionEnd } = event.currentTarget as HTMLInputElement;
    const replaces = value.trim() === '' || (selectionStart === 0 && selectionEnd === value.length);
    put(replaces ? at : at + 1, Number(replaces), added);
  };
  const addOnEnter = (event: KeyboardEvent, at: number): void => {
    if (event.key !== 'Enter' || event.isComposing || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    put(at + 1, 0, [newItem()]);
  };

  return (
    <div class="value-list">
      {items.map((item, at) => {
        const name = `${props.name} ${at + 1}`;
        const parts = choicesOf(column) ? undefined : partsOf(item, numeric);
        const whole = numeric ? asOneNumber(item.text) : item.text;
        return (
          <div
            key={item.key}
            data-key={item.key}
            class={parts ? 'unsure' : undefined}
            onKeyDown={(event) => addOnEnter(event, at)}
          >
            <Value
              column={column}
              place={item.key}
              label={name}
              value={item.text}
              tidy={numeric && !parts ? tidyNumber : undefined}
              onValue={(text) => onItems(items.with(at, { key: item.key, text }))}
              onPaste={(event) => paste(event, at)}
            />
            {items.length > 1 && <Remove name={name} onClick={() => onItems(items.toSpliced(at, 1))} />}
            {parts && (
              <div class="row">
                {parts.length > 0 && (
                  <button
                    type="button"
                    class="small"
                    onClick={() =>
                      put(
                        at,
                        1,
                        parts.map((text) => newItem(text)),
                      )
                    }
                  >
                    {t('Split into {values}', { values: preview(parts) })}
                  </button>
                )}
                {(!numeric || whole !== item.text) && (
                  <button type="button" class="small" onClick={() => put(at, 1, [newItem(whole, true)])}>
                    {t('Keep as one: {value}', { value: whole })}
                  </button>
                )}
              </div>
            )}
          </div>
        );
      })}
      <p>
        <button type="button" class="small" onClick={() => put(items.length, 0, [newItem()])}>
          {t('Add another')}
        </button>
      </p>
    </div>
  );
}

/** Shows the keys that have no control, and go into the submission as they are. */
export function Kept({ of, except }: { of: JsonObject | undefined; except: string[] }): VNode | null {
  const entries = Object.entries(of ?? {}).filter(([key]) => !except.includes(key));
  if (entries.length === 0) return null;
  return (
    <small class="kept">
      {t('Kept as written:')}{' '}
      <code>{entries.map(([key, value]) => `${key}: ${JSON.stringify(value)}`).join(', ')}</code>
    </small>
  );
}

function preview(parts: string[]): string {
  return [...parts.slice(0, MAX_PREVIEWED), ...(parts.length > MAX_PREVIEWED ? ['…'] : [])].join(' | ');
}
