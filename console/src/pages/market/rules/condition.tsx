import type { VNode } from 'preact';
import { t } from '../../../words.js';
import { Choice, Text } from './controls.js';
import { type Column, type Condition, type Item, type Test, testsFor, WHOLE_INPUT } from './draft.js';
import type { Patch } from './list.js';
import { Value, ValueList } from './values.js';

interface Props {
  condition: Condition;
  inputs: Column[];
  patch: Patch<Condition>;
}

export function ConditionFields({ condition: { key, column: chosen, test, items }, inputs, patch }: Props): VNode {
  const titles: Record<Test, string> = {
    const: t('is'),
    not: t('is not'),
    enum: t('is one of'),
    minimum: '≥',
    exclusiveMinimum: '>',
    maximum: '≤',
    exclusiveMaximum: '<',
    json: t('fits this JSON'),
  };
  const columnOf = (wanted: string): Column | undefined => inputs.find((input) => input.key === wanted);
  const column = columnOf(chosen);
  const fields = inputs.map((input): [string, string] => [input.key, input.name || '…']);
  if (!column && chosen !== WHOLE_INPUT) fields.unshift([chosen, '']);
  const choose = (next: string): void => {
    const tests = testsFor(columnOf(next));
    patch({ column: next, test: tests.includes(test) && test !== 'json' ? test : tests[0] });
  };
  const [first] = items as [Item];
  const single = {
    place: first.key,
    label: t('Value'),
    value: first.text,
    onValue: (text: string) => patch({ items: items.with(0, { key: first.key, text }) }),
  };
  return (
    <div class="stack">
      <div class="fields">
        <Choice
          place={`${key}/field`}
          label={t('Field')}
          value={chosen}
          choices={[...fields, [WHOLE_INPUT, t('(the whole input)')]]}
          onValue={choose}
        />
        <Choice<Test>
          place={`${key}/test`}
          label={t('Comparison')}
          value={test}
          choices={[...new Set([...testsFor(column), test])].map((one) => [one, titles[one]])}
          onValue={(next) => patch({ test: next })}
        />
        {column && test !== 'enum' && test !== 'json' && <Value column={column} required {...single} />}
      </div>
      {test === 'json' && <Text area="mono short" {...single} />}
      {column && test === 'enum' && (
        <ValueList column={column} name={t('Value')} items={items} onItems={(changed) => patch({ items: changed })} />
      )}
    </div>
  );
}
