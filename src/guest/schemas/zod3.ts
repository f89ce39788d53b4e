import { type Fields, isFields } from './author-schemas.js';

const NOT_JSON = /^Zod(Date|BigInt|Map|Set|Symbol|Function|Promise|NaN|Undefined|Void)$/;

interface Inspection {
  inexpressible?: { path: string[]; type: string };
  transforms: boolean;
}

/** The AI SDK describes a Date or a Map of zod 3 as JSON that the schema itself then refuses. This finds them. */
export function inspectZod3(root: unknown): Inspection {
  const found: Inspection = { transforms: false };
  const seen = new Set<unknown>();
  const visit = (schema: unknown, path: string[]): void => {
    if (!isFields(schema) || !isFields(schema._def) || seen.has(schema)) return;
    seen.add(schema);
    const def = schema._def;
    const type = NOT_JSON.exec(String(def.typeName))?.[1];
    if (type && !def.coerce) found.inexpressible ??= { path, type };
    found.transforms ||= (def.effect as Fields | undefined)?.type === 'transform' || def.coerce === true;
    if (def.typeName === 'ZodObject')
      for (const [key, field] of Object.entries(schema.shape as Fields)) visit(field, [...path, key]);
    for (const [key, part] of Object.entries(def))
      if (key !== 'out') for (const each of [part].flat()) visit(each, path);
  };
  visit(root, []);
  return found;
}
