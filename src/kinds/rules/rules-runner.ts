import { beginAttempt, outcomeOf, type Runner } from '../../core/attempt.js';
import type { Call } from '../../core/call.js';
import type { Json } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { compileRules } from './decide.js';
import type { RuleTable } from './rule-table.js';

/** Decides in the host: a table is data, and the validator bounds the cost of its conditions. */
export function createRulesRunner(): Runner {
  const compiled = new WeakMap<RuleTable, (input: Json) => Json>();
  async function run({ manifest }: Skill, call: Call): Promise<Json> {
    const rules = manifest.rules as RuleTable;
    let decide = compiled.get(rules);
    if (!decide) compiled.set(rules, (decide = compileRules(rules)));
    await beginAttempt(call);
    return decide(call.input as Json);
  }
  return { run: (skill, call) => outcomeOf(skill, call, run(skill, call)) };
}
