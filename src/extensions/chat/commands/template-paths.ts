import type { JsonObject } from '../../../core/json.js';
import { Shape } from '../../../schema/shape.js';
import { anyItem, anyProperty, typesAmong } from './fields.js';
import type { Part } from './template.js';

export interface StrayPath {
  path: string;
  /** The step that the schema lacks, and those that it has there. */
  step: string;
  known: string[];
}

/** The paths of a template that lead nowhere in an output. Where the schema lists no fields, any path may. */
export function strayPaths(template: Part[], outputSchema: JsonObject): StrayPath[] {
  const visit = (parts: Part[], scopes: Shape[]): StrayPath[] =>
    parts.flatMap((part) => {
      if (typeof part === 'string') return [];
      const { path, section } = part;
      const [first] = path;
      let shape = scopes.find((scope) => first === undefined || stepInto(scope, first));
      if (!shape)
        return [{ path: path.join('.'), step: first ?? '', known: scopes.flatMap(({ names }) => [...names]) }];
      for (const step of path) {
        const inner: Shape | undefined = stepInto(shape, step);
        if (!inner) return [{ path: path.join('.'), step, known: [...shape.names] }];
        shape = inner;
      }
      if (!section) return [];
      const item = typesAmong(shape.possible).includes('array') ? anyItem(shape) : shape;
      return visit(section.parts, section.inverted ? scopes : [item, ...scopes]);
    });
  return visit(template, [Shape.of(outputSchema)]);
}

function stepInto(shape: Shape, step: string): Shape | undefined {
  const types = typesAmong(shape.possible);
  if (shape.declares(step)) return anyProperty(shape, step);
  if (types.includes('array') && /^(?:\d+|length)$/.test(step)) return anyItem(shape);
  if (types.length > 0 && !types.includes('object')) return undefined;
  const open = shape.names.size === 0 || shape.possible.some(({ additionalProperties }) => additionalProperties);
  return open ? shape.child(step) : undefined;
}
