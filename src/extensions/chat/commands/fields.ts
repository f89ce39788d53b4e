import type { Json, JsonObject } from '../../../core/json.js';
import { choicesOf, itemsOf, mapOf, type Schema, typesOf } from '../../../schema/keywords.js';
import { Shape } from '../../../schema/shape.js';

/** A top-level property of a skill's input, as far as a typed line needs to know it. */
export interface Field {
  name: string;
  /** The JSON types that it may have, but null. Empty where the schema does not say. */
  types: string[];
  itemTypes: string[];
  required: boolean;
  /** It is a file reference, or a list of them. */
  takesFiles: boolean;
  description: string | undefined;
  /** Such as `date`. For a list, that of its items. */
  format: string | undefined;
  /** For a list, those of its items. */
  choices: Json[];
  default: Json | undefined;
}

export function fieldsOf(inputSchema: JsonObject): Field[] {
  const input = Shape.of(inputSchema);
  return [...input.names].map((name) => {
    const shape = anyProperty(input, name);
    const own = shape.possible;
    const items = anyItem(shape).possible;
    const first = (keyword: string): Json | undefined => own.find((schema) => keyword in schema)?.[keyword];
    return {
      name,
      types: typesAmong(own),
      itemTypes: typesAmong(items),
      required: input.required.has(name),
      takesFiles: [...own, ...items].some(({ format }) => format === 'file'),
      description: first('description') as string | undefined,
      format: [...own, ...items].find(({ format }) => format)?.format as string | undefined,
      choices: [...new Set([...own, ...items].flatMap((schema) => choicesOf(schema) ?? []))],
      default: first('default'),
    };
  });
}

/** What any branch of a schema says of one property. */
export function anyProperty(shape: Shape, name: string): Shape {
  const declaring = shape.possible.map(({ properties }) => mapOf(properties)).filter((map) => Object.hasOwn(map, name));
  return shape.shapeOf(declaring.map((properties) => properties[name] as Schema));
}

/** What any branch of a schema says of any item. */
export function anyItem(shape: Shape): Shape {
  return shape.shapeOf(shape.possible.map(itemsOf).flatMap(({ first, rest }) => (rest ? [...first, rest] : first)));
}

export function typesAmong(schemas: JsonObject[]): string[] {
  return [...new Set(schemas.flatMap((schema) => typesOf(schema) ?? []))].filter((type) => type !== 'null');
}
