import { NO_RIGHTS } from '../key-rights.js';
import type { Kind } from '../kind.js';
import type { RuleTable } from './rule-table.js';

declare module '../../core/manifest.js' {
  interface KindSections {
    rules?: RuleTable;
  }
}

/** Answers from a decision table. */
export const rules: Kind<'rules'> = {
  name: 'rules',
  traits: { instant: true },
  yaml: {
    key: 'rules',
    describeKeys: async () => (await import('./check-rules.js')).rulesKeys,
    check: async (...args) => (await import('./check-rules.js')).checkRules(...args),
  },
  rights: { rules: NO_RIGHTS },
  loadRunner: async () => (await import('./rules-runner.js')).createRulesRunner(),
};
