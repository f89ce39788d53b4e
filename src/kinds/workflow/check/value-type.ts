import { isObject, type Json } from '../../../core/json.js';
import { choicesOf, itemsOf, mapOf, typesOf } from '../../../schema/keywords.js';
import type { Shape } from '../../../schema/shape.js';

/** What is known of a value before a run: it is one of these. */
export type ValueType = readonly Alternative[];

export type Alternative =
  /** `undescribed` names what has no schema. */
  | { kind: 'any'; undescribed?: string }
  /** `missingStep` is a step that may fail or be skipped. */
  | { kind: 'null'; missingStep?: string }
  | { kind: 'string' | 'number' | 'boolean'; values?: Json[] }
  | { kind: 'array'; item: () => ValueType }
  | ObjectType;

export interface ObjectType {
  kind: 'object';
  names: readonly string[];
  /** Undefined for a field that it cannot have. */
  field: (name: string) => ValueType | undefined;
  /** It has its `names` and no others. */
  exact?: boolean;
  /** Told when an expression takes the whole object, not one field. */
  onWhole?: () => void;
}

export const ANY: ValueType = [{ kind: 'any' }];
export const NULL: ValueType = [{ kind: 'null' }];
export const STRING: ValueType = [{ kind: 'string' }];
export const NUMBER: ValueType = [{ kind: 'number' }];
export const BOOLEAN: ValueType = [{ kind: 'boolean' }];

const MAX_ALTERNATIVES = 64;
const MAX_UNION_DEPTH = 3;

export function arrayOf(item: ValueType): ValueType {
  return [{ kind: 'array', item: () => item }];
}

export function objectOf(fields: ReadonlyMap<string, ValueType>): ObjectType {
  return { kind: 'object', names: [...fields.keys()], field: (name) => fields.get(name), exact: true };
}

export function union(types: readonly ValueType[]): ValueType {
  const all = [...new Set(types.flat())];
  return all.length > MAX_ALTERNATIVES ? ANY : all;
}

export function present(type: ValueType): ValueType {
  return type.filter(({ kind }) => kind !== 'null');
}

/** Whether a value of this type can be of one of these kinds. One that is only ever null says nothing. */
export function mayBe(type: ValueType, ...kinds: string[]): boolean {
  return present(type).length === 0 || type.some(({ kind }) => kind === 'any' || kinds.includes(kind));
}

export function itemType(type: ValueType): ValueType {
  return union(type.map((each) => (each.kind === 'array' ? each.item() : each.kind === 'any' ? [each] : [])));
}

export function describeType(type: ValueType): string {
  return describeKinds((present(type).length > 0 ? present(type) : type).map(({ kind }) => kind));
}

export function describeKinds(kinds: readonly string[]): string {
  const article = (kind: string): string => (kind === 'null' ? '' : /^[aeiou]/.test(kind) ? 'an ' : 'a ');
  return [...new Set(kinds)].map((kind) => article(kind) + kind).join(' or ');
}

export function typeOfValue(value: Json): ValueType {
  if (value === null) return NULL;
  if (Array.isArray(value)) return arrayOf(union(value.map(typeOfValue)));
  if (!isObject(value)) return [{ kind: typeof value as 'string', values: [value] }];
  return [objectOf(new Map(Object.entries(value).map(([name, inner]) => [name, typeOfValue(inner)])))];
}

export function typeOfShape(shape: Shape, depth = 0): ValueType {
  if (shape.forbidden) return [];
  const choices = shape.parts.map(choicesOf).find(Boolean);
  if (choices) return union(choices.map(typeOfValue));
  const kinds = shape.parts.map(typesOf).find(Boolean) ?? impliedKinds(shape);
  if (kinds) return kinds.map((kind) => alternativeOf(kind, shape));
  const branches = depth < MAX_UNION_DEPTH ? shape.unions[0]?.branches : undefined;
  return branches ? union(branches.map((branch) => typeOfShape(branch, depth + 1))) : ANY;
}

function impliedKinds({ parts }: Shape): string[] | undefined {
  if (parts.some((part) => 'properties' in part)) return ['object'];
  return parts.some((part) => 'items' in part) ? ['array'] : undefined;
}

function alternativeOf(kind: string, shape: Shape): Alternative {
  if (kind === 'array') {
    const tuple = shape.parts.some((part) => itemsOf(part).first.length > 0);
    return { kind, item: () => (tuple ? ANY : typeOfShape(shape.child(0))) };
  }
  if (kind !== 'object') return { kind: kind === 'integer' ? 'number' : (kind as 'string') };
  // A schema with `properties` and no rule for other keys is treated as closed, or no typo could be caught.
  const open =
    !shape.possible.some((part) => 'properties' in part || part.additionalProperties === false) ||
    shape.possible.some((part) => (part.additionalProperties ?? part.unevaluatedProperties ?? false) !== false);
  return {
    kind,
    names: [...shape.names],
    field(name) {
      if (!open && !shape.declares(name)) return undefined;
      const lists = ({ properties }: Shape['parts'][number]): boolean => Object.hasOwn(mapOf(properties), name);
      if (shape.parts.some(lists) || !shape.possible.some(lists)) return typeOfShape(shape.child(name));
      return union(shape.possible.filter(lists).map((part) => typeOfShape(shape.shapeOf([part]).child(name))));
    },
  };
}
