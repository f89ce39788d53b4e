import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PYTHON, pythonSkill } from '../support/python.js';
import { startProject } from '../support/runtime.js';

const CODE = `
import gc, sys
def execute(input, context):
    left = [path.rpartition("/")[2] for path in sys.modules["__main__"].Loader.codes]
    return {"file": sys._xoptions["skillyard_bytecode"], "left": left, "collects": gc.isenabled()}
`;

test.runIf(PYTHON)('later Python processes start from the bytecode that the host compiled', async () => {
  const { call } = await startProject(pythonSkill('first', CODE), pythonSkill('later', CODE));
  const { file } = (await call('first')).output;
  await expect.poll(() => existsSync(file), { timeout: 20_000 }).toBe(true);

  const { left, collects } = (await call('later')).output;

  // A module's code leaves the table as it is imported.
  expect(left).toContain('semaphores.py');
  expect(left).not.toContain('guest.py');
  expect(collects).toBe(true);
});
