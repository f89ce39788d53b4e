import type { ComponentChildren, VNode } from 'preact';
import { Field } from '../../ui/controls.js';
import { Card } from '../../ui/layout.js';
import { t } from '../../words.js';
import {
  type Cells,
  type Column,
  type Condition,
  type Draft,
  newColumn,
  newCondition,
  newExample,
  newRule,
  type Test,
} from './rules-draft.js';

type Patch<Item> = (changes: Partial<Item>) => void;

export function RulesForm({ draft, onChange }: { draft: Draft; onChange: (draft: Draft) => void }): VNode {
  const set: Patch<Draft> = (changes) => onChange({ ...draft, ...changes });
  const { inputs, outputs } = draft;
  return (
    <>
      <Card title={t('About')}>
        <div class="fields">
          <Text
            label={t('Skill id')}
            hint={t('Lowercase letters, digits, - and _.')}
            required
            value={draft.id}
            onValue={(id) => set({ id })}
          />
          <Text label={t('Version')} required value={draft.version} onValue={(version) => set({ version })} />
          <Text
            label={t('Group')}
            hint={t('Roles may allow it by this.')}
            value={draft.group}
            onValue={(group) => set({ group })}
          />
        </div>
        <Text
          label={t('Description')}
          hint={t('What it does and when to use it. Models choose by this.')}
          required
          value={draft.description}
          onValue={(description) => set({ description })}
        />
      </Card>
      <Card title={t('Fields')}>
        <List
          name={t('Input')}
          add={t('Add an input')}
          least={1}
          items={inputs}
          make={newColumn}
          onItems={(items) => set({ inputs: items })}
          draw={drawColumn}
        />
        <List
          name={t('Output')}
          add={t('Add an output')}
          least={1}
          items={outputs}
          make={newColumn}
          onItems={(items) => set({ outputs: items })}
          draw={drawColumn}
        />
      </Card>
      <Card title={t('Rules')}>
        <p class="muted">{t('The first rule whose conditions all hold gives the output.')}</p>
        <List
          name={t('Rule')}
          add={t('Add a rule')}
          least={1}
          items={draft.rules}
          make={() => newRule(inputs[0])}
          onItems={(rules) => set({ rules })}
          draw={(rule, patch) => (
            <div class="stack">
              <List
                name={t('Condition')}
                add={t('Add a condition')}
                least={0}
                items={rule.conditions}
                make={() => newCondition(inputs[0])}
                onItems={(conditions) => patch({ conditions })}
                draw={(condition, change) => drawCondition(condition, change, inputs)}
              />
              <Values
                prefix={t('Then')}
                columns={outputs}
                cells={rule.output}
                required
                onCells={(output) => patch({ output })}
              />
            </div>
          )}
        />
        <fieldset>
          <legend>{t('When no rule matches')}</legend>
          <Values
            prefix={t('Then')}
            columns={outputs}
            cells={draft.otherwise}
            onCells={(otherwise) => set({ otherwise })}
          />
          <small>{t('Left empty, such a call fails.')}</small>
        </fieldset>
      </Card>
      <Card title={t('Examples')}>
        <p class="muted">{t('These are its tests. One that fails blocks the release.')}</p>
        <List
          name={t('Example')}
          add={t('Add an example')}
          least={0}
          items={draft.examples}
          make={newExample}
          onItems={(examples) => set({ examples })}
          draw={({ cells }, patch) => (
            <div class="stack">
              <Values
                prefix={t('Given')}
                columns={inputs}
                cells={cells}
                required
                onCells={(changed) => patch({ cells: changed })}
              />
              <Values
                prefix={t('Expect')}
                columns={outputs}
                cells={cells}
                required
                onCells={(changed) => patch({ cells: changed })}
              />
            </div>
          )}
        />
      </Card>
    </>
  );
}

function drawColumn({ name, type, description }: Column, patch: Patch<Column>): VNode {
  return (
    <div class="fields">
      <Text label={t('Name')} required value={name} onValue={(value) => patch({ name: value })} />
      <Choice<Column['type']>
        label={t('Type')}
        value={type}
        choices={{ string: t('Text'), number: t('Number'), boolean: t('True or false') }}
        onValue={(value) => patch({ type: value })}
      />
      <Text label={t('Meaning')} value={description} onValue={(value) => patch({ description: value })} />
    </div>
  );
}

function drawCondition({ column, test, value }: Condition, patch: Patch<Condition>, inputs: Column[]): VNode {
  const tests = {
    const: t('is'),
    not: t('is not'),
    enum: t('is one of'),
    minimum: '≥',
    exclusiveMinimum: '>',
    maximum: '≤',
    exclusiveMaximum: '<',
  };
  return (
    <div class="fields">
      <Choice
        label={t('Field')}
        value={column}
        choices={Object.fromEntries(inputs.map(({ key, name }) => [key, name || '…']))}
        onValue={(key) => patch({ column: key })}
      />
      <Choice<Test>
        label={t('Comparison')}
        value={test}
        choices={tests}
        onValue={(chosen) => patch({ test: chosen })}
      />
      <Text
        label={t('Value')}
        hint={test === 'enum' ? t('Separate them with commas.') : undefined}
        required
        value={value}
        onValue={(typed) => patch({ value: typed })}
      />
    </div>
  );
}

function List<Item extends { key: string }>(props: {
  name: string;
  add: string;
  least: number;
  items: Item[];
  make: () => Item;
  onItems: (items: Item[]) => void;
  draw: (item: Item, patch: Patch<Item>) => ComponentChildren;
}): VNode {
  const { items, onItems } = props;
  return (
    <>
      {items.map((item, at) => (
        <fieldset key={item.key} class="removable">
          <legend>{`${props.name} ${at + 1}`}</legend>
          {props.draw(item, (changes) => onItems(items.with(at, { ...item, ...changes })))}
          {items.length > props.least && (
            <button
              type="button"
              class="small"
              aria-label={t('Remove {name}', { name: `${props.name} ${at + 1}` })}
              onClick={() => onItems(items.toSpliced(at, 1))}
            >
              ✕
            </button>
          )}
        </fieldset>
      ))}
      <div>
        <button type="button" class="small" onClick={() => onItems([...items, props.make()])}>
          {props.add}
        </button>
      </div>
    </>
  );
}

function Values(props: {
  prefix: string;
  columns: Column[];
  cells: Cells;
  required?: boolean;
  onCells: (cells: Cells) => void;
}): VNode {
  return (
    <div class="fields">
      {props.columns.map(({ key, name, type }) => (
        <Text
          key={key}
          label={`${props.prefix} ${name || '…'}`}
          hint={type === 'boolean' ? 'true / false' : undefined}
          required={props.required}
          value={props.cells[key] ?? ''}
          onValue={(value) => props.onCells({ ...props.cells, [key]: value })}
        />
      ))}
    </div>
  );
}

function Text(props: {
  label: string;
  hint?: string;
  required?: boolean;
  value: string;
  onValue: (value: string) => void;
}): VNode {
  return (
    <Field label={props.label} hint={props.hint}>
      <input
        required={props.required}
        value={props.value}
        onInput={({ currentTarget }) => props.onValue(currentTarget.value)}
      />
    </Field>
  );
}

function Choice<Value extends string>(props: {
  label: string;
  value: Value;
  choices: Record<Value, string>;
  onValue: (value: Value) => void;
}): VNode {
  return (
    <Field label={props.label}>
      <select value={props.value} onChange={({ currentTarget }) => props.onValue(currentTarget.value as Value)}>
        {Object.entries<string>(props.choices).map(([value, title]) => (
          <option key={value} value={value}>
            {title}
          </option>
        ))}
      </select>
    </Field>
  );
}
