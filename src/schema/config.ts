import { messageOf } from '../core/errors.js';
import type { Json, JsonObject } from '../core/json.js';
import { nearest } from '../core/nearest.js';
import { typedChild } from '../core/typed-text.js';
import { asTyped } from './as-typed.js';
import { defaultOf } from './defaults.js';
import type { SchemaProblem } from './keywords.js';
import { DEFAULT_VALUE_LIMITS } from './limits.js';
import { createPreparer } from './prepare.js';
import { Shape } from './shape.js';
import { formatPath, put, show, showAll } from './values.js';

export type ConfigProblem = Omit<SchemaProblem, 'severity'>;

/** The operator's values for one skill, repaired and with defaults. A value may be a secret, so no problem quotes one. */
export function resolveConfig(
  configSchema: Record<string, JsonObject>,
  given: JsonObject,
  typed: Json = null,
): { config: JsonObject; problems: ConfigProblem[] } {
  const names = Object.keys(configSchema);
  const config: JsonObject = {};
  const problems = Object.keys(given)
    .filter((name) => !Object.hasOwn(configSchema, name))
    .map((name) => unknownSetting(name, names));
  for (const [name, schema] of Object.entries(configSchema)) {
    try {
      const shape = Shape.of(schema);
      let value: Json | undefined = Object.hasOwn(given, name)
        ? asTyped(given[name] as Json, typedChild(typed, name), shape)
        : undefined;
      if (value === undefined || (value === null && !shape.accepts(null))) value = defaultOf(shape);
      if (value === undefined) continue;
      const prepared = createPreparer(shape)(value, DEFAULT_VALUE_LIMITS);
      if (prepared.faults.length === 0) put(config, name, prepared.value);
      for (const { path, message } of prepared.faults) {
        problems.push({
          path: [name, ...path],
          message: `The setting ${formatPath([name, ...path])} ${message}.`,
        });
      }
    } catch (error) {
      problems.push({
        path: [name],
        message: `The setting ${formatPath([name])} cannot be checked: ${messageOf(error)}`,
      });
    }
  }
  return { config, problems };
}

function unknownSetting(name: string, names: string[]): ConfigProblem {
  const [near] = nearest(name, names);
  const known = names.length > 0 ? `Its settings are ${showAll(names)}.` : 'Remove it, or declare it in config_schema.';
  return {
    path: [name],
    message: `The skill has no setting ${show(name)}.`,
    fix: near === undefined ? known : `Did you mean ${show(near)}?`,
  };
}
