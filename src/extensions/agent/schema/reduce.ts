import type { Json, JsonObject } from '../../../core/json.js';
import { advertisedInputSchema } from '../../../schema/advertise.js';
import { refusesUndeclared } from '../../../schema/input.js';
import { itemsOf, listOf, mapOf } from '../../../schema/keywords.js';
import { Shape } from '../../../schema/shape.js';
import { canonical, clip, formatPath, isContainer, put } from '../../../schema/values.js';
import { aliasesOf } from './aliases.js';
import { constraintsAt, said, typesAt } from './facts.js';
import type { SchemaRules } from './rules.js';

/** References are written out in place, and a few of them can multiply into millions of parts. */
const MAX_PARTS = 5000;
const MAX_DEPTH = 32;
const LONGEST_REMARK = 1000;
const CONDITIONS = ['then', 'else', 'dependentSchemas', 'dependencies'];

export interface Reduced {
  schema: JsonObject;
  /** Why the strict rules would keep the model from making some valid call. */
  obstacle: string | undefined;
}

/** Rewrites an input schema in the keywords that one provider takes. Calls are still held to the original. */
export function reduceSchema(original: JsonObject, rules: SchemaRules): Reduced {
  for (let depth = MAX_DEPTH; ; depth >>= 1) {
    const reducer = new Reducer(original, rules, depth);
    if (reducer.parts <= MAX_PARTS || depth === 1) return { schema: reducer.schema, obstacle: reducer.obstacle };
  }
}

interface Place {
  path: string[];
  depth: number;
}

class Reducer {
  readonly schema: JsonObject;
  obstacle: string | undefined;
  parts = 0;
  readonly #rules: SchemaRules;
  readonly #maxDepth: number;
  readonly #aliases: Map<string, string>;
  readonly #entered = new Set<Shape>();
  readonly #recurring = new Map<Shape, string>();
  readonly #definitions: JsonObject = {};

  constructor(original: JsonObject, rules: SchemaRules, maxDepth: number) {
    this.#rules = rules;
    this.#maxDepth = maxDepth;
    this.#aliases = aliasesOf(original);
    const root = Shape.of(advertisedInputSchema(original));
    const whole = Shape.of(original);
    const closed = refusesUndeclared(whole) || said(whole, 'additionalProperties') === false;
    const schema = this.#object(root, { path: [], depth: 0 }, closed);
    this.schema = described(schema, [said(root, 'description'), schema.description]);
    if (this.#recurring.size > 0) this.schema.$defs = this.#definitions;
  }

  #value(shape: Shape, place: Place): JsonObject {
    if (this.#entered.has(shape)) {
      if (!this.#rules.recursion) return this.#cut(shape, place, 'is recursive');
      if (!this.#recurring.has(shape)) this.#recurring.set(shape, `part${this.#recurring.size + 1}`);
    } else if (!this.#recurring.has(shape)) {
      this.#entered.add(shape);
      const schema = this.#annotated(this.#forms(shape, place, []), shape.parts);
      this.#entered.delete(shape);
      const name = this.#recurring.get(shape);
      if (name === undefined) return schema;
      this.#definitions[name] = schema;
    }
    return { $ref: `#/$defs/${this.#recurring.get(shape)}` };
  }

  /** What stands beside a union moves into each branch. `settled` holds the first branch of each union so treated. */
  #forms(shape: Shape, { path, depth }: Place, settled: Shape[]): JsonObject {
    const place = { path, depth: depth + 1 };
    if (++this.parts > MAX_PARTS || depth >= this.#maxDepth) return this.#cut(shape, place, 'is too large');
    const union = shape.unions.find(({ branches }) => !settled.includes(branches[0] as Shape));
    const forms = union
      ? union.branches.flatMap((branch): JsonObject[] => {
          const merged = shape.shapeOf([...branch.parts, ...shape.parts]);
          if (branch.forbidden || typesAt(merged)?.length === 0) return [];
          const form = this.#forms(merged, place, [...settled, union.branches[0] as Shape]);
          return [this.#annotated(form, branch.parts)];
        })
      : (typesAt(shape) ?? []).map((type) => this.#typed(shape, type, place));
    if (forms.length === 0) this.#notStrict(place, 'has no type');
    return anyOf(forms);
  }

  #typed(shape: Shape, type: string, place: Place): JsonObject {
    const schema = type === 'object' ? this.#object(shape, place) : { type };
    if (type === 'array') Object.assign(schema, this.#items(shape, place));
    const remarks = constraintsAt(shape, type).map(([keyword, value]) => {
      const plain = keyword !== 'enum' || !listOf<Json>(value).some(isContainer);
      return plain ? this.#offer(schema, keyword, value) : remark(keyword, value);
    });
    return described(schema, [(schema as JsonObject).description, ...remarks]);
  }

  #items(shape: Shape, place: Place): JsonObject {
    const fixed = Math.max(...shape.parts.map((part) => itemsOf(part).first.length));
    const rest = shape.child(fixed);
    const positions = Array.from({ length: fixed }, (_, index) => this.#value(shape.child(index), place));
    const open = fixed === 0 || rest.parts.length > 0;
    const items = anyOf(open ? [...positions, this.#value(rest, place)] : positions);
    if (fixed === 0) return { items };
    return {
      items,
      description: `(in order: ${positions.map(({ type = 'any' }) => JSON.stringify(type)).join(', ')})`,
    };
  }

  #object(shape: Shape, place: Place, closedRoot?: boolean): JsonObject {
    const { strict, names } = this.#rules;
    const listed = shape.parts.flatMap((part) => Object.keys(mapOf(part.properties)));
    const properties: JsonObject = {};
    const required: string[] = [];
    for (const name of new Set([...listed, ...shape.required])) {
      const field = shape.child(name);
      if (field.forbidden) continue;
      const key = names?.test(name) === false ? (this.#aliases.get(name) as string) : name;
      const inner = { path: [...place.path, name], depth: place.depth };
      let schema = this.#value(field, inner);
      if (key !== name) schema = described(schema, [schema.description, `(stands for ${JSON.stringify(name)})`]);
      const optional = !shape.required.has(name);
      if (optional && strict === 'all-required') schema = this.#orAbsent(schema, field, inner);
      if (!optional || strict === 'all-required') required.push(key);
      put(properties, key, schema);
    }

    const schema: JsonObject = { type: 'object', properties };
    if (required.length > 0 || strict) schema.required = required;
    const others = said(shape, 'additionalProperties') ?? said(shape, 'unevaluatedProperties');
    const unlisted = ['patternProperties', ...CONDITIONS].some((keyword) => said(shape, keyword) !== undefined);
    const closed = !unlisted && (closedRoot ?? others === false);
    if (strict) {
      const complete = closed || (closedRoot === undefined && !unlisted && others === undefined && listed.length > 0);
      if (!complete) this.#notStrict(place, 'takes fields that it does not list');
      return { ...schema, additionalProperties: false };
    }
    if (closed && this.#rules.keeps('additionalProperties', false)) schema.additionalProperties = false;
    const patterns = Object.keys(mapOf(said(shape, 'patternProperties')));
    const values = isContainer(others) ? this.#value(shape.shapeOf([others as JsonObject]), place) : undefined;
    return described(schema, [
      values && this.#offer(schema, 'additionalProperties', values),
      patterns.length > 0 ? remark('other keys match', patterns) : undefined,
    ]);
  }

  #orAbsent(schema: JsonObject, field: Shape, place: Place): JsonObject {
    if (field.accepts(null)) {
      // The model must write null for "absent", and the skill might read that as "clear it".
      if (said(field, 'default') !== null)
        this.#notStrict(place, 'may be null or absent, which strict cannot tell apart');
      return schema;
    }
    const { description, ...bare } = schema;
    return described(anyOf([bare, { type: 'null' }]), [description]);
  }

  #annotated(schema: JsonObject, parts: JsonObject[]): JsonObject {
    const fallback = said({ parts }, 'default');
    const copy = { ...schema };
    const told = fallback === undefined || fallback === null ? undefined : this.#offer(copy, 'default', fallback);
    return described(copy, [said({ parts }, 'description') ?? said({ parts }, 'title'), schema.description, told]);
  }

  /** Sets the keyword if the provider supports it, and otherwise returns a sentence for the description. */
  #offer(schema: JsonObject, keyword: string, value: Json): string | undefined {
    if (!this.#rules.keeps(keyword, value)) return remark(keyword, value);
    schema[keyword] = value;
    return undefined;
  }

  #cut(shape: Shape, place: Place, reason: string): JsonObject {
    this.#notStrict(place, reason);
    const insides: Record<string, JsonObject> = { object: { properties: {} }, array: { items: {} } };
    return anyOf((typesAt(shape) ?? []).map((type) => ({ type, ...insides[type] })));
  }

  #notStrict({ path }: Place, reason: string): void {
    this.obstacle ??= `${path.length > 0 ? formatPath(path) : 'its input'} ${reason}`;
  }
}

function anyOf(schemas: JsonObject[]): JsonObject {
  const flat = schemas.flatMap((each) => (each.anyOf && !each.description ? listOf<JsonObject>(each.anyOf) : [each]));
  if (flat.length < 2) return flat[0] ?? {};
  // Null is added to every optional field under strict, and needs no comparing.
  const values = flat.filter(({ type }) => type !== 'null');
  const distinct = values.length < 2 ? values : new Map(values.map((form) => [canonical(form), form])).values();
  const forms = [...distinct, ...(values.length < flat.length ? [{ type: 'null' }] : [])];
  const [first = {}, second] = forms;
  if (!second) return first;
  const scalar = ['string', 'number', 'integer', 'boolean'].includes(first.type as string) && !first.enum;
  if (scalar && forms.length === 2 && second.type === 'null') return { ...first, type: [first.type as string, 'null'] };
  return { anyOf: forms };
}

function described(schema: JsonObject, sentences: (Json | undefined)[]): JsonObject {
  const description = [...new Set(sentences.filter((each) => typeof each === 'string'))].join(' ').trim();
  return description === '' ? schema : { ...schema, description };
}

function remark(keyword: string, value: Json): string {
  return `(${keyword}: ${clip(JSON.stringify(value), LONGEST_REMARK)})`;
}
