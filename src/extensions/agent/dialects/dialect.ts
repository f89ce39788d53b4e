import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import type { Budget } from '../schema/budgets.js';
import type { SchemaRules } from '../schema/rules.js';

export interface Declaration {
  name: string;
  description: string;
  schema: JsonObject;
  strict: boolean;
}

/** One call, as a model wrote it. */
export interface ToolCall {
  id: string | undefined;
  name: string;
  /** An object, or its JSON text. */
  input: unknown;
  /** The model ran out of tokens while it wrote this. */
  cutOff?: boolean;
}

/** What a model is told about one call. */
export interface ToolAnswer {
  ok: boolean;
  text: string;
  /** The output, where `text` says just that. */
  output?: Json;
}

/** How one API writes tools, calls and results. */
export interface Dialect {
  maxTools: number;
  rules: SchemaRules;
  strict?: { rules: SchemaRules; budget(): Budget };
  declare(tools: Declaration[]): JsonObject[];
  /** Takes a response, a message, a list of calls or one call. */
  readCalls(reply: unknown): ToolCall[];
  writeResults(answered: [ToolCall, ToolAnswer][]): JsonObject[];
}

/** The objects that lie at the end of `wrappers`, any of which the reply may already be inside. */
export function unwrap(reply: unknown, wrappers: string[]): Record<string, unknown>[] {
  let items = [reply].flat().filter(isObject);
  for (const key of wrappers) {
    // Of several choices or candidates, only the first is acted on.
    const limit = key === 'choices' || key === 'candidates' ? 1 : undefined;
    items = items.flatMap((item) => (key in item ? [item[key]].flat().slice(0, limit).filter(isObject) : [item]));
  }
  return items;
}

export function callOf(id: unknown, name: unknown, input: unknown): ToolCall {
  return { id: typeof id === 'string' ? id : undefined, name: typeof name === 'string' ? name : '', input };
}
