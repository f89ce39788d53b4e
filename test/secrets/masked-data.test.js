import { expect, test } from 'vitest';
import { workflow } from '../kinds/workflow/projects.js';
import { startLedger } from '../support/ledger.js';
import { skill } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';

const HOLDS = { required_secrets: ['STAGE'], side_effect: false };
const LOOK = "module.exports = async () => ({ id: 7, stage: 'production', rows: [{ id: 1, stage: 'production' }] });";
const look = { id: 'look', skill: 'look' };
const save = (value, more) => ({ id: 'save', skill: 'save', input: { value }, ...more });

const REFUSED = {
  field: [look, save('${steps.look.stage}')],
  whole: [look, save('${steps.look}')],
  text: [look, save('in ${upper(steps.look.stage)}')],
  condition: [look, save(1, { if: "${steps.look.stage != 'production'}" })],
  item: [look, save('${item.stage}', { for_each: '${steps.look.rows}' })],
  nested: [{ id: 'look', skill: 'inner' }, save('${steps.look.stage}')],
  fallback: [{ id: 'look', skill: 'down' }, save('${steps.look.stage}')],
};

test('a masked value reaches no effect, and the rest of its output does', async () => {
  const ledger = await startLedger();
  const { call, runtime } = await startProject(
    ledger.skill('save'),
    skill('look', LOOK, HOLDS),
    skill('quote', "module.exports = async () => '[redacted]';", HOLDS),
    skill('down', "module.exports = async () => { throw new Error('down'); };", {
      side_effect: false,
      fallback_skill_id: 'look',
    }),
    skill('tell', "module.exports = (_, context) => context.emit('seen', { stage: 'production' });", {
      ...HOLDS,
      emits: ['seen'],
    }),
    skill('relay', "module.exports = async (_, { invoke }) => invoke('save', await invoke('look', {}));", {
      dependencies: ['look', 'save'],
    }),
    workflow('inner', [look], { output: '${steps.look}' }),
    workflow('clean', [
      look,
      { id: 'quote', skill: 'quote' },
      save('${steps.look.id} ${item} ${steps.quote}', { for_each: '${steps.look.rows[*].id}' }),
    ]),
    workflow('undo', [
      look,
      save('first', { compensate: { skill: 'save', input: { value: '${steps.look.stage}' } } }),
      { id: 'last', skill: 'save', input: { value: '${steps.look.stage} ${steps.save.entry}' } },
    ]),
    ...Object.entries(REFUSED).map(([id, steps]) => workflow(id, steps)),
  );
  const secrets = await runtime.secrets.ofProject();
  for (const id of ['look', 'quote', 'tell']) await secrets.set(OPERATOR, 'STAGE', 'production', id);

  for (const id of [...Object.keys(REFUSED), 'relay', 'tell'])
    expect((await call(id)).error?.message, id).toContain('a masked value is never passed on');
  expect(ledger.entries).toEqual([]);
  expect(await call('inner')).toMatchObject({ output: { stage: '[redacted]' }, degraded: { reason: 'secret_masked' } });
  expect(await call('clean')).toMatchObject({ ok: true });
  expect((await call('undo')).error.details.not_undone).toEqual(['save']);
  expect(ledger.entries.map(({ value }) => value)).toEqual(['7 1 [redacted]', 'first']);

  const turn = async (sessionId, name, input = {}) => {
    const reply = { role: 'assistant', content: [{ type: 'tool_use', id: 'call', name, input }] };
    return JSON.stringify(await runtime.agent.runTools(OPERATOR, reply, { format: 'anthropic', sessionId }));
  };
  await turn('told', 'look');
  expect(await turn('told', 'save', { value: '[redacted]' })).toContain('Nothing ran');
  await turn('other', 'save', { value: 'it says [redacted]' });
  expect(ledger.entries.slice(2)).toMatchObject([{ value: 'it says [redacted]' }]);
});
