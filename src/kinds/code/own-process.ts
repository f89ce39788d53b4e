import { setTimeout as delay } from 'node:timers/promises';
import { asSkillError, cancelled } from '../../core/errors.js';
import type { BudgetedPool } from '../../sandbox/pool/capacity.js';
import { GROWTH_TICK_MS } from '../../sandbox/pool/growth.js';
import { launchOptionsOf, type ProcessBudget } from '../../sandbox/pool/process-budget.js';
import { type Assignment, SkillProcess } from '../../sandbox/process/skill-process.js';

/** Runs `work` in a process that belongs to no pool, once the budget has room for it. `work` must end the process. */
export async function inOwnProcess<Value>(
  assignment: Assignment,
  budget: ProcessBudget,
  isClosed: () => boolean,
  work: (process: SkillProcess) => Promise<Value>,
): Promise<Value> {
  const { skill, snapshot, secrets, folders, settings } = assignment;
  const unpin = snapshot.pin();
  const claimant: BudgetedPool = { skillId: skill.id, members: [], wake() {} };
  try {
    const options = launchOptionsOf(skill, snapshot, settings(), folders, secrets?.seal);
    let grant;
    while (!isClosed() && !(grant = budget.take(claimant, options))) await delay(GROWTH_TICK_MS);
    if (!grant) throw cancelled();
    const process = new SkillProcess(grant.guest, assignment, {
      onLeave() {},
      rerun: (_, failure) => Promise.reject(failure),
    });
    return await work(process);
  } catch (error) {
    throw asSkillError(error);
  } finally {
    budget.withdraw(claimant);
    unpin();
  }
}
