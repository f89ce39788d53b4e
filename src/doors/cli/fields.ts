import type { Json, JsonObject } from '../../skill/json.js';
import { choicesOf, mapOf, type Schema, typesOf } from '../../skill/schema/keywords.js';
import { Shape } from '../../skill/schema/shape.js';

/** A top-level property of a skill's input, as far as a flag needs to know it. */
export interface Field {
  name: string;
  /** The JSON types that it may have, but null. Empty where the schema does not say. */
  types: string[];
  required: boolean;
  /** It is a file reference, or a list of them. */
  takesFiles: boolean;
  description: string | undefined;
  choices: Json[];
  default: Json | undefined;
}

export function fieldsOf(inputSchema: JsonObject): Field[] {
  const input = Shape.of(inputSchema);
  return [...input.names].map((name) => {
    const declared = input.possible
      .map(({ properties }) => mapOf(properties))
      .filter((properties) => Object.hasOwn(properties, name));
    const shape = input.shapeOf(declared.map((properties) => properties[name] as Schema));
    const { possible } = shape;
    const ofItems = shape.shapeOf(possible).child(0).possible;
    const first = (keyword: string): Json | undefined => possible.find((schema) => keyword in schema)?.[keyword];
    return {
      name,
      types: [...new Set(possible.flatMap((schema) => typesOf(schema) ?? []))].filter((type) => type !== 'null'),
      required: input.required.has(name),
      takesFiles: [...possible, ...ofItems].some(({ format }) => format === 'file'),
      description: first('description') as string | undefined,
      choices: [...new Set(possible.flatMap((schema) => choicesOf(schema) ?? []))],
      default: first('default'),
    };
  });
}
