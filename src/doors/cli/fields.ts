import { isObject, type Json, type JsonObject } from '../../skill/json.js';

/** A top-level property of a skill's input, as far as a flag needs to know it. */
export interface Field {
  name: string;
  /** The JSON types that it takes, but null. Empty where the schema does not say. */
  types: string[];
  required: boolean;
  description: string | undefined;
  choices: Json[] | undefined;
  default: Json | undefined;
}

export function fieldsOf(root: JsonObject): Field[] {
  const required = Array.isArray(root.required) ? root.required : [];
  const declared = new Map<string, Json[]>();
  for (const { properties } of branchesOf([root], root)) {
    for (const [name, schema] of Object.entries(isObject(properties) ? properties : {})) {
      declared.set(name, [...(declared.get(name) ?? []), schema]);
    }
  }
  return [...declared].map(([name, schemas]) => {
    const branches = branchesOf(schemas, root);
    const first = (keyword: string): Json | undefined => branches.find((branch) => keyword in branch)?.[keyword];
    return {
      name,
      types: [...new Set(branches.flatMap(({ type }) => type ?? []) as string[])].filter((type) => type !== 'null'),
      required: required.includes(name),
      description: first('description') as string | undefined,
      choices: first('enum') as Json[] | undefined,
      default: first('default'),
    };
  });
}

/** The schemas, and all that they reach through unions and local references. */
function branchesOf(schemas: Json[], root: JsonObject): JsonObject[] {
  // A set visits what is added during the loop, and only once, so a recursive reference ends.
  const found = new Set<unknown>(schemas);
  for (const schema of found) {
    if (!isObject(schema)) continue;
    for (const branch of [schema.allOf, schema.anyOf, schema.oneOf].flat()) found.add(branch);
    if (typeof schema.$ref === 'string' && schema.$ref.startsWith('#/')) found.add(follow(schema.$ref, root));
  }
  return [...found].filter(isObject) as JsonObject[];
}

function follow(pointer: string, root: JsonObject): unknown {
  let target: unknown = root;
  for (const step of pointer.split('/').slice(1)) {
    target = isObject(target) ? target[step.replaceAll('~1', '/').replaceAll('~0', '~')] : undefined;
  }
  return target;
}
