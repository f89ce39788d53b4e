import type { Json, JsonObject } from '../core/json.js';
import { cached } from '../core/maps.js';
import { chosenBranches } from './branches.js';
import { type SizeLimits, tooManyBytes } from './plain-json.js';
import type { Shape } from './shape.js';
import { isContainer, put } from './values.js';

/** Keywords under which a valid field can make its object invalid. */
const ACROSS_FIELDS = ['not', 'const', 'enum', 'maxProperties', 'propertyNames', 'dependentRequired', 'dependencies'];

export interface Plan {
  defaults: [name: string, value: Json, bytes: number][];
  entangled: boolean;
}

/** Fills in the valid defaults of one value. */
export class Defaults {
  readonly #plans: Map<Shape, Plan>;
  readonly #limits: SizeLimits;
  #stepsLeft: number;
  #bytesAdded = 0;

  /** `plans` is a cache that may be shared between values. Past `steps`, filling throws a `RangeError`. */
  constructor(plans: Map<Shape, Plan>, limits: SizeLimits, steps: number) {
    this.#plans = plans;
    this.#limits = limits;
    this.#stepsLeft = steps;
  }

  /** Gives `value` itself when there is nothing to add, and else a copy. */
  fill(shape: Shape, value: Json): Json {
    if (!isContainer(value) || !shape.holds.defaults) return value;
    if (--this.#stepsLeft < 0) throw new RangeError('There are too many defaults to fill in.');
    let filled = Array.isArray(value) ? this.#items(shape, value) : this.#fields(shape, value);
    for (const branch of chosenBranches(shape, filled)) {
      const more = this.fill(branch, filled);
      if (more !== filled && (shape.accepts(more) || !shape.accepts(filled))) filled = more;
    }
    return filled;
  }

  #items(shape: Shape, items: Json[]): Json {
    const filled = items.map((item, index) => this.fill(shape.child(index), item));
    return filled.some((item, index) => item !== items[index]) ? filled : items;
  }

  #fields(shape: Shape, object: JsonObject): Json {
    let filled = object;
    for (const key in object) {
      const value = object[key] as Json;
      const inner = isContainer(value) ? this.fill(shape.child(key), value) : value;
      if (inner === value) continue;
      if (filled === object) filled = { ...object };
      put(filled, key, inner);
    }
    const { defaults, entangled } = cached(this.#plans, shape, planFor);
    for (const [name, value, bytes] of defaults) {
      if (Object.hasOwn(filled, name)) continue;
      const before = filled;
      // Validation results are cached by object identity, so an object must not change once it has been validated.
      if (entangled || filled === object) filled = { ...filled };
      this.#bytesAdded += bytes;
      if (this.#bytesAdded > this.#limits.input_bytes) throw tooManyBytes(this.#limits);
      put(filled, name, isContainer(value) ? structuredClone(value) : value);
      if (entangled && !shape.accepts(filled) && shape.accepts(before)) filled = before;
    }
    return this.#fillInsideDefaults(shape, object, filled, defaults);
  }

  /** `options: {default: {}}` gets the defaults of its own fields, unless it is of a kind that contains itself. */
  #fillInsideDefaults(shape: Shape, given: JsonObject, filled: JsonObject, defaults: Plan['defaults']): JsonObject {
    let result = filled;
    for (const [name, value] of defaults) {
      if (!isContainer(value) || Object.hasOwn(given, name) || !Object.hasOwn(filled, name)) continue;
      if (!shape.child(name).recursive)
        result = { ...result, [name]: this.fill(shape.child(name), filled[name] as Json) };
    }
    return result;
  }
}

/** The default that a place declares, if it is valid there. */
export function defaultOf(shape: Shape): Json | undefined {
  const value = shape.parts.find((part) => part.default !== undefined)?.default;
  return value !== undefined && shape.accepts(value) ? value : undefined;
}

function planFor(shape: Shape): Plan {
  const defaults = [...shape.names].flatMap((name): Plan['defaults'] => {
    const value = defaultOf(shape.child(name));
    return value === undefined ? [] : [[name, value, name.length + JSON.stringify(value).length + 3]];
  });
  const entangled = shape.branching || shape.parts.some((part) => ACROSS_FIELDS.some((keyword) => keyword in part));
  return { defaults, entangled };
}
