import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ByteBudget } from '../../src/core/large-values/byte-budget.js';
import { skill } from '../support/project.js';
import { startProject } from '../support/runtime.js';

const TIMEOUT_MS = 2000;

test("a large output takes its caller's room until the call ends, and the wait for it is no timeout", async () => {
  const code = 'module.exports = () => Array.from({ length: 50_000 }, () => ({}));';
  const manifest = { side_effect: false, timeout_ms: TIMEOUT_MS, retry_policy: { max_attempts: 1 } };
  const { call } = await startProject(skill('objects', code, manifest));
  const take = Reflect.get(ByteBudget.prototype, 'take');
  const spy = vi.spyOn(ByteBudget.prototype, 'take').mockImplementation(async function (...args) {
    await sleep(TIMEOUT_MS + 500);
    return take.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
  const caller = { id: 'ann', roles: [], door: 'http', unrestricted: true };
  expect((await call('objects', {}, { caller })).output).toHaveLength(50_000);
  const [[owner, bytes]] = spy.mock.calls;
  expect([owner, bytes > 50_000 * 64, spy.mock.contexts[0].heldBy(owner)]).toEqual(['ann', true, 0]);
});
