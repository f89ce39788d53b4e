import type { VNode } from 'preact';
import { Card } from '../../../ui/layout.js';
import { t } from '../../../words.js';
import { ColumnFields } from './columns.js';
import { ConditionFields } from './condition.js';
import { Remarks, Text } from './controls.js';
import { type Draft, matchesAll, newColumn, newCondition, newExample, newRule } from './draft.js';
import { List, type Patch } from './list.js';
import { Kept, ValueFields } from './values.js';

interface Props {
  draft: Draft;
  set: Patch<Draft>;
}

const SHOWN = 'id version description group owner latency_goal_ms input_schema output_schema rules examples'.split(' ');

export function RulesForm(props: Props): VNode {
  return (
    <>
      <About {...props} />
      <Fields {...props} />
      <Rules {...props} />
      <Examples {...props} />
    </>
  );
}

function About({ draft, set }: Props): VNode {
  const bind = (key: 'id' | 'version' | 'group' | 'description') => ({
    place: key,
    value: draft[key],
    onValue: (value: string) => set({ [key]: value }),
  });
  return (
    <Card title={t('About')}>
      <div class="fields">
        <Text label={t('Skill id')} hint={t('Lowercase letters, digits, - and _.')} required {...bind('id')} />
        <Text label={t('Version')} required {...bind('version')} />
        <Text label={t('Group')} hint={t('Roles may allow it by this.')} {...bind('group')} />
      </div>
      <Text
        label={t('Description')}
        hint={t('What it does and when to use it. Models choose by this.')}
        area="short"
        required
        {...bind('description')}
      />
      <Kept of={draft.kept} except={SHOWN} />
    </Card>
  );
}

function Fields({ draft, set }: Props): VNode {
  return (
    <Card title={t('Fields')}>
      {(['inputs', 'outputs'] as const).map((side) => (
        <List
          key={side}
          name={side === 'inputs' ? t('Input') : t('Output')}
          add={side === 'inputs' ? t('Add an input') : t('Add an output')}
          least={1}
          items={draft[side]}
          make={newColumn}
          reads={[]}
          onItems={(items) => set({ [side]: items })}
          draw={(column, patch) => <ColumnFields column={column} patch={patch} />}
        />
      ))}
    </Card>
  );
}

function Rules({ draft, set }: Props): VNode {
  const { inputs, outputs } = draft;
  const all = matchesAll(draft);
  return (
    <Card title={t('Rules')}>
      <p class="muted">
        {all
          ? t('Every rule whose conditions all hold adds its output to a list.')
          : t('The first rule whose conditions all hold gives the output.')}
      </p>
      <List
        name={t('Rule')}
        add={t('Add a rule')}
        least={1}
        movable
        reads={[inputs, outputs]}
        items={draft.rules}
        make={() => newRule(inputs[0])}
        onItems={(rules) => set({ rules })}
        draw={({ key, name, conditions, output }, patch) => (
          <div class="stack">
            <List
              name={t('Condition')}
              add={t('Add a condition')}
              least={0}
              items={conditions}
              reads={[inputs]}
              make={() => newCondition(inputs[0])}
              onItems={(changed) => patch({ conditions: changed })}
              draw={(condition, change) => <ConditionFields condition={condition} inputs={inputs} patch={change} />}
            />
            <ValueFields
              place={key}
              prefix={t('Then')}
              columns={outputs}
              values={output}
              onValues={(values) => patch({ output: values })}
            />
            <Text
              place={`${key}/name`}
              label={t('Note for its readers')}
              value={name}
              onValue={(value) => patch({ name: value })}
            />
          </div>
        )}
      />
      <fieldset>
        <legend>{t('When no rule matches')}</legend>
        <Remarks place="default" />
        <ValueFields
          place="default"
          prefix={t('Then')}
          columns={outputs}
          values={draft.otherwise}
          onValues={(otherwise) => set({ otherwise })}
        />
        {!all && <small>{t('Left empty, such a call fails.')}</small>}
      </fieldset>
    </Card>
  );
}

function Examples({ draft, set }: Props): VNode {
  return (
    <Card title={t('Examples')}>
      <p class="muted">{t('These are its tests. One that fails blocks the release.')}</p>
      <List
        name={t('Example')}
        add={t('Add an example')}
        least={0}
        items={draft.examples}
        make={newExample}
        reads={[draft.inputs, draft.outputs, matchesAll(draft)]}
        onItems={(examples) => set({ examples })}
        draw={({ key, input, output, kept }, patch) => (
          <div class="stack">
            <ValueFields
              place={`${key}/input`}
              prefix={t('Given')}
              columns={draft.inputs}
              values={input}
              onValues={(values) => patch({ input: values })}
            />
            <ValueFields
              place={`${key}/output`}
              prefix={t('Expect')}
              columns={matchesAll(draft) ? [] : draft.outputs}
              values={output}
              onValues={(values) => patch({ output: values })}
            />
            <Kept of={kept} except={['input', 'output']} />
          </div>
        )}
      />
    </Card>
  );
}
