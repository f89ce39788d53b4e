import type { Runner } from '../../core/call.js';
import type { Json } from '../../core/json.js';
import type { RuleTable } from './rule-table.js';

/** Decides in the host: a table is data, and the validator bounds the cost of its conditions. */
export function createRulesRunner(): Runner {
  const compiled = new WeakMap<RuleTable, (input: Json) => Json>();
  return {
    async run({ manifest }, call) {
      const rules = manifest.rules as RuleTable;
      let decide = compiled.get(rules);
      if (!decide) compiled.set(rules, (decide = (await import('./decide.js')).compileRules(rules)));
      if (call.beforeBegin) await call.beforeBegin();
      call.began = true;
      return decide(call.input as Json);
    },
  };
}
