import { expect, test } from 'vitest';
import { skill } from '../support/project.js';
import { startProject } from '../support/runtime.js';

const INNER = `module.exports = async ({ who }, { logger }) => { logger.info('inner ' + who); console.log('printed ' + who); return {}; };`;
const OUTER = `module.exports = async (input, { logger, invoke }) => { logger.debug('outer ' + input.who); return invoke('inner', input); };`;

test("onLog gets a call's entries and its nested calls', and none of a call that shares its trace and process", async () => {
  const { call } = await startProject(
    skill('inner', INNER, { side_effect: false }),
    skill('outer', OUTER, { side_effect: false, dependencies: ['inner'] }),
  );
  const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
  const heard = { user1: [], user2: [] };
  const follow = (who) => call('outer', { who }, { traceparent, onLog: ({ message }) => heard[who].push(message) });
  const onLog = () => {
    throw new Error('A faulty follower.');
  };

  const results = await Promise.all([
    follow('user1'),
    follow('user2'),
    call('outer', { who: 'user3' }, { traceparent, onLog }),
  ]);

  expect(results.map(({ ok }) => ok)).toEqual([true, true, true]);
  expect(heard).toEqual({
    user1: ['outer user1', 'inner user1', 'printed user1'],
    user2: ['outer user2', 'inner user2', 'printed user2'],
  });
});
