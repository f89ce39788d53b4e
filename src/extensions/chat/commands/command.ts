import type { Json, JsonObject } from '../../../core/json.js';
import { foldName } from '../../../core/nearest.js';
import type { Field } from './fields.js';

/** A command of cli-config.yaml, joined with what its skill's schema says. */
export interface Command {
  /** In full, as `jira create`. */
  name: string;
  description: string;
  skill: string;
  /** The positional ones stand in their order. */
  parameters: Parameter[];
  /** Input that the file sets, and that nobody can type. */
  fixed: JsonObject;
  /** Neither the file nor the schema names a field, so any name is passed on. */
  takesAnyName: boolean;
  template: string | undefined;
  /** Why it cannot run just now. */
  fault?: string;
}

export interface Parameter extends Field {
  /** The key of the input. `name` is what people type. */
  field: string;
  positional: boolean;
  /** Takes all the words that are left. */
  rest: boolean;
  /** What the file adds to the schema. The call path knows nothing of it, so it is applied while binding. */
  own: { type?: string | undefined; choices?: Json[] | undefined; default?: Json | undefined };
}

/** What one caller can type. */
export interface Menu {
  commands: Command[];
  /** The descriptions of groups of subcommands, by name. */
  groups: ReadonlyMap<string, string>;
}

/** What the person typed cannot be run. The message says what to type. */
export class UsageFault extends Error {}

/** The item of that very name, else the only one that differs just in letter case, `-` or `_`. */
export function findNamed<Item extends { name: string }>(items: readonly Item[], name: string): Item | undefined {
  const folded = foldName(name);
  const near = items.filter((item) => foldName(item.name) === folded);
  return near.length === 1 ? near[0] : near.find((item) => item.name === name);
}

export function isFlag({ types }: Field): boolean {
  return types.length === 1 && types[0] === 'boolean';
}

export function isList({ types }: Field): boolean {
  return types.length === 1 && types[0] === 'array';
}
