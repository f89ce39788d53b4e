import type { Json, JsonObject } from '../../core/json.js';

export interface Rule {
  name?: string;
  /** A JSON Schema of the whole input, without references. */
  when: JsonObject;
  output: Json;
}

/** A decision table after its checks. */
export interface RuleTable {
  match: 'first' | 'all';
  table: Rule[];
  default?: Json;
}
