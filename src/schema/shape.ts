import { isObject, type Json, type JsonObject } from '../core/json.js';
import { cached, groupBy } from '../core/maps.js';
import { foldName } from '../core/nearest.js';
import type { Test } from './constraints.js';
import {
  choicesOf,
  everySchema,
  inPlace,
  isSchema,
  itemsOf,
  listOf,
  mapOf,
  reachable,
  resolveRef,
  type Schema,
  typesOf,
} from './keywords.js';
import { allOf, Validator } from './validator.js';
import { TYPE_TESTS } from './values.js';

interface Registry {
  validator: Validator;
  ids: Map<Schema, number>;
  shapes: Map<string, Shape>;
}

export interface Union {
  exclusive: boolean;
  branches: Shape[];
}

/** All that a schema says about one location in a value, with `$ref` and `allOf` resolved. */
export class Shape {
  /** The schemas that always apply here. */
  readonly parts: JsonObject[];
  /** The schemas that always apply, plus those that apply only to some values. */
  readonly possible: JsonObject[];
  /** No value is valid here. */
  readonly forbidden: boolean;
  /** Every key that a possible schema names. */
  readonly names: ReadonlySet<string>;
  readonly required: ReadonlySet<string>;
  /** Whether some schemas apply only to certain values, as in a union or under `if`. */
  readonly branching: boolean;
  readonly #registry: Registry;
  readonly #schemas: Schema[];
  readonly #patterns: string[];
  readonly #tupleLength: number;
  readonly #children = new Map<string | number | undefined, Shape>();
  #inside: { names: boolean; defaults: boolean } | undefined;
  #test: Test | undefined;
  #recursive: boolean | undefined;
  #unions: Union[] | undefined;
  #byFoldedName: Map<string, string[]> | undefined;
  #byLowerCase: Map<string, string[]> | undefined;

  static of(root: Schema): Shape {
    return new Shape({ validator: new Validator(root), ids: new Map(), shapes: new Map() }, [root]);
  }

  private constructor(registry: Registry, schemas: Schema[]) {
    const { root } = registry.validator;
    const always = reachable(schemas, ({ $ref, allOf: all }) => [
      ...(typeof $ref === 'string' ? [resolveRef(root, $ref)] : []),
      ...listOf(all),
    ]);
    this.#registry = registry;
    this.#schemas = schemas;
    this.forbidden = always.includes(false);
    this.parts = always.filter((each) => typeof each === 'object');
    this.possible = reachable(schemas, (each) => inPlace(each, root, 'not')).filter((each) => typeof each === 'object');
    this.branching = this.possible.length > this.parts.length;
    this.names = new Set(
      this.possible.flatMap((each) => [...Object.keys(mapOf(each.properties)), ...listOf<string>(each.required)]),
    );
    this.required = new Set(this.parts.flatMap((each) => listOf<string>(each.required)));
    this.#patterns = this.possible.flatMap((each) => Object.keys(mapOf(each.patternProperties)));
    this.#tupleLength = Math.max(0, ...this.parts.map((each) => itemsOf(each).first.length));
  }

  get validator(): Validator {
    return this.#registry.validator;
  }

  get unions(): Union[] {
    return (this.#unions ??= this.parts.flatMap((part) =>
      ['anyOf', 'oneOf']
        .filter((keyword) => keyword in part)
        .map((keyword) => ({
          exclusive: keyword === 'oneOf',
          branches: listOf(part[keyword]).map((branch) => this.shapeOf([branch])),
        })),
    ));
  }

  /** Whether the schema is recursive here. */
  get recursive(): boolean {
    const { root } = this.validator;
    return (this.#recursive ??= this.possible.some((schema) =>
      Object.values(mapOf(schema.properties)).some((inner) => everySchema(inner, root).includes(schema)),
    ));
  }

  accepts(value: Json): boolean {
    return (this.#test ??= allOf(this.#schemas.map((schema) => this.validator.test(schema))))(value);
  }

  /** Whether the value is of a type that may stand here. */
  admitsType(value: Json): boolean {
    const fits = (part: JsonObject): boolean => typesOf(part)?.some((type) => TYPE_TESTS[type]?.(value)) ?? true;
    return !this.forbidden && this.parts.every(fits);
  }

  /** Whether there are keys to rename and defaults to fill, here or anywhere inside. */
  get holds(): { names: boolean; defaults: boolean } {
    if (this.#inside) return this.#inside;
    const all = this.#schemas.flatMap((schema) => everySchema(schema, this.validator.root));
    return (this.#inside = {
      names: all.some((each) => 'properties' in each),
      defaults: all.some((each) => 'default' in each),
    });
  }

  declares(key: string): boolean {
    return this.names.has(key) || this.#patterns.some((source) => this.validator.patterns.get(source).test(key));
  }

  /** The declared names that differ from `key` only in letter case, `-` or `_`. */
  namesLike(key: string): string[] {
    return (this.#byFoldedName ??= groupBy(this.names, foldName)).get(foldName(key)) ?? [];
  }

  /** The `enum` and `const` values that differ from `text` only in letter case. */
  choicesLike(text: string): string[] {
    this.#byLowerCase ??= groupBy(
      new Set(this.possible.flatMap((each) => choicesOf(each) ?? []).filter((each) => typeof each === 'string')),
      (choice) => choice.toLowerCase(),
    );
    return (this.#byLowerCase.size > 0 && this.#byLowerCase.get(text.toLowerCase())) || [];
  }

  /** The shape of an object's property or of an array's item. */
  child(key: string | number): Shape {
    // Cache only declared keys. Callers choose the others, so caching them would grow without bound.
    let entry: string | number | undefined = key;
    if (typeof key === 'number') entry = Math.min(key, this.#tupleLength);
    else if (!this.names.has(key)) entry = undefined;
    if (entry === undefined && this.#patterns.length > 0) return this.#findChild(key);
    return this.#children.get(entry) ?? cached(this.#children, entry, () => this.#findChild(key));
  }

  /** What `if` and the keys that are present add for this value. */
  consequences(value: Json): Shape[] {
    const schemas = this.parts.flatMap((part) => [
      isSchema(part.if) ? part[this.validator.test(part.if)(value) ? 'then' : 'else'] : undefined,
      ...Object.entries({ ...mapOf(part.dependencies), ...mapOf(part.dependentSchemas) })
        .filter(([key]) => isObject(value) && Object.hasOwn(value, key))
        .map(([, schema]) => schema),
    ]);
    return schemas.filter(isSchema).map((schema) => this.shapeOf([schema]));
  }

  /** The shape of a place where all of `schemas` apply. */
  shapeOf(schemas: Schema[]): Shape {
    const { ids, shapes } = this.#registry;
    const distinct = [...new Set(schemas)];
    const key = distinct.map((schema) => cached(ids, schema, () => ids.size)).sort((a, b) => a - b);
    return cached(shapes, key.join(), () => new Shape(this.#registry, distinct));
  }

  #findChild(key: string | number): Shape {
    const schemas = this.parts.flatMap((part): (Json | undefined)[] => {
      if (typeof key === 'number') return [itemsOf(part).first[key] ?? itemsOf(part).rest];
      const matching = Object.entries(mapOf(part.patternProperties))
        .filter(([source]) => this.validator.patterns.get(source).test(key))
        .map(([, schema]) => schema);
      if (Object.hasOwn(mapOf(part.properties), key)) return [mapOf(part.properties)[key], ...matching];
      if (matching.length > 0) return matching;
      const unclaimed = !this.declares(key) && !this.possible.some((each) => 'additionalProperties' in each);
      return [unclaimed ? part.unevaluatedProperties : part.additionalProperties];
    });
    return this.shapeOf(schemas.filter(isSchema));
  }
}
