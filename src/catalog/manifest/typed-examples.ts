import type { YamlFile } from '../../config/yaml/read-yaml.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import { parseRef } from '../../core/skill-ref.js';
import { typedChild } from '../../core/typed-text.js';
import { asTyped, typedPartsOf } from '../../schema/as-typed.js';
import { Shape } from '../../schema/shape.js';

/** The examples of a manifest, with their values as its schemas mean them. See `asTyped`. `others` give the schemas of canned answers. */
export function typedExamples(
  examples: Json | undefined,
  manifest: Manifest,
  yaml: YamlFile,
  others: Manifest[] = [],
): Json[] {
  if (!Array.isArray(examples)) return [];
  const [input, output] = [Shape.of(manifest.input_schema), Shape.of(manifest.output_schema ?? true)];
  const any = Shape.of(true);
  return examples.map((example, at) => {
    if (!isObject(example)) return example;
    const typed = yaml.typedAt(['examples', at]);
    const read = { ...example } as JsonObject;
    // Such an example may give a number for text on purpose.
    const refused = typeof read.error === 'string' && read.error.trim().toUpperCase() === 'INVALID_INPUT';
    const shapes = { input: refused ? any : input, output, output_includes: output, http: any };
    for (const [key, shape] of Object.entries(shapes)) {
      if (read[key] !== undefined) read[key] = asTyped(read[key], typedChild(typed, key), shape);
    }
    if (Array.isArray(example.dependencies)) {
      const calls = typedChild(typed, 'dependencies');
      read.dependencies = example.dependencies.map((call, index) => typedCall(call, typedChild(calls, index), others));
    }
    if (isObject(read.config)) {
      const settings = Object.entries(read.config as JsonObject).map(([name, value]) => {
        const schema = Object.hasOwn(manifest.config_schema, name) ? manifest.config_schema[name] : undefined;
        return [name, asTyped(value, typedChild(typedChild(typed, 'config'), name), Shape.of(schema ?? true))];
      });
      read.config = Object.fromEntries(settings) as JsonObject;
    }
    return read;
  });
}

function typedCall(call: Json, typed: Json, others: Manifest[]): Json {
  if (!isObject(call)) return call;
  const { skill } = call;
  const real = typeof skill === 'string' ? others.find(({ id }) => id === parseRef(skill).id) : undefined;
  const schemas = { input: real?.input_schema ?? true, output: real?.output_schema ?? true };
  const fields = Object.entries(call as JsonObject).map(([key, value]) => {
    const schema = key === 'input' || key === 'output' ? schemas[key] : true;
    // An output may break its schema on purpose, so a plain number stays one.
    const read = key === 'output' ? typedPartsOf : asTyped;
    return [key, read(value, typedChild(typed, key), Shape.of(schema))];
  });
  return Object.fromEntries(fields) as JsonObject;
}
