import type { VNode } from 'preact';
import { type Phrase, t } from '../../../words.js';
import { Choice, Text } from './controls.js';
import { type Column, isNumeric } from './draft.js';
import type { Patch } from './list.js';
import { Kept, ValueList } from './values.js';

const TYPES: [Column['type'], Phrase][] = [
  ['string', 'Text'],
  ['number', 'Number'],
  ['integer', 'Whole number'],
  ['boolean', 'Yes or no'],
  ['choice', 'One of a list'],
];

export function ColumnFields({ column, patch }: { column: Column; patch: Patch<Column> }): VNode {
  const { key, name, type, description, required, choices, kept } = column;
  const types = TYPES.map(([value, title]): [Column['type'], string] => [value, t(title)]);
  const retype = (next: Column['type']): void => {
    // Keywords such as `minimum` or `default` belong to the old type.
    const carried = isNumeric(column) && isNumeric({ type: next }) ? kept : {};
    patch({ type: next, kept: { ...carried, type: next === 'choice' ? 'string' : next } });
  };
  return (
    <div class="stack">
      <div class="fields">
        <Text
          place={`${key}/name`}
          label={t('Name')}
          required
          value={name}
          onValue={(value) => patch({ name: value })}
        />
        <Choice<Column['type']>
          place={`${key}/type`}
          label={t('Type')}
          value={type}
          choices={type === 'json' ? [...types, ['json', 'JSON']] : types}
          onValue={retype}
        />
        <Text
          place={`${key}/meaning`}
          label={t('Meaning')}
          value={description}
          onValue={(value) => patch({ description: value })}
        />
      </div>
      {type === 'choice' && (
        <ValueList
          column={{ ...column, type: 'string' }}
          name={t('Choice')}
          items={choices}
          onItems={(items) => patch({ choices: items })}
        />
      )}
      <label class="row">
        <input type="checkbox" checked={!required} onChange={() => patch({ required: !required })} />
        {t('May be left out')}
      </label>
      <Kept of={kept} except={type === 'json' ? [] : ['type']} />
    </div>
  );
}
