import { SkillError } from '../core/errors.js';
import type { Json, JsonObject } from '../core/json.js';
import { isDivided } from '../core/large-values/slices.js';
import type { Steps } from '../core/large-values/steps.js';
import type { Fault } from './faults.js';
import type { Path } from './keywords.js';
import type { ValueLimits } from './limits.js';
import { maxValuesIn, tooManyValues } from './parse-json.js';
import { put } from './values.js';

export type SizeLimits = Pick<ValueLimits, 'depth' | 'input_bytes'>;

export const INEXACT_INTEGER =
  'is an integer beyond 2^53, which a JSON number cannot hold exactly; send it as a string';

const MEMBERS_PER_STEP = 64;

/** Copies what a caller passed as plain JSON, reading each part once, and stopping as soon as it is past a limit. */
export class PlainCopy {
  /** The values that JSON cannot represent. The copy has null in their place. */
  readonly faults: Fault[] = [];
  hasHugeNumber = false;
  readonly #limits: SizeLimits;
  readonly #path: Path = [];
  readonly #maxValues: number;
  #values = 0;
  /** Never more than the length of the JSON text. */
  bytes = 0;

  constructor(limits: SizeLimits) {
    this.#limits = limits;
    this.#maxValues = maxValuesIn(limits.input_bytes);
  }

  of(value: unknown, depth = 0): Json {
    this.#count(value);
    switch (typeof value) {
      case 'string':
      case 'boolean':
        return value;
      case 'number':
        if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value === 0 ? 0 : value;
        if (!Number.isFinite(value)) return this.#refuse(`is ${value}, which JSON cannot hold`);
        this.hasHugeNumber = true;
        return value;
      case 'object':
        return value === null ? null : this.#container(value, depth);
      case 'bigint':
        return Number.isSafeInteger(Number(value)) ? Number(value) : this.#refuse(INEXACT_INTEGER);
      case 'undefined':
        return null;
      default:
        return this.#refuse(`is a ${typeof value}, which JSON cannot hold`);
    }
  }

  /** As `of`, for a value that nothing changes meanwhile. */
  *inSteps(value: unknown, depth = 0): Steps<Json> {
    if (!isDivided(value, depth) || !(Array.isArray(value) || (value as object).constructor === Object))
      return this.of(value, depth);
    this.#count(value);
    const given = value as Record<string | number, unknown>;
    const isList = Array.isArray(value);
    const copy = isList ? this.#emptyArray(value, depth) : this.#emptyObject(depth);
    let members = 0;
    for (const key of isList ? value.keys() : Object.keys(given)) {
      const inner = given[key];
      if (typeof key === 'string' && inner === undefined) continue;
      if (typeof key === 'string') this.bytes += key.length + 3;
      this.#path.push(key);
      const plain = isDivided(inner, depth + 1) ? yield* this.inSteps(inner, depth + 1) : this.of(inner, depth + 1);
      this.#path.pop();
      if (typeof key === 'string') put(copy as JsonObject, key, plain);
      else (copy as Json[])[key] = plain;
      if (++members % MEMBERS_PER_STEP === 0) yield;
    }
    return copy;
  }

  #count(value: unknown): void {
    this.bytes += typeof value === 'string' ? value.length + 2 : 1;
    if (this.bytes > this.#limits.input_bytes) throw tooManyBytes(this.#limits);
    if (++this.#values > this.#maxValues) throw tooManyValues('input', this.#maxValues);
  }

  #container(value: object, depth: number): Json {
    if (Array.isArray(value)) return this.#array(value, depth);
    const { toJSON } = value as { toJSON?: unknown };
    if (typeof toJSON !== 'function') return this.#object(value, depth);
    if (value instanceof Date && Number.isNaN(value.getTime())) return this.#refuse('is an invalid Date');
    const said: unknown = toJSON.call(value);
    return typeof said === 'object' && said && !Array.isArray(said) ? this.#object(said, depth) : this.of(said, depth);
  }

  #array(items: unknown[], depth: number): Json {
    const copy = this.#emptyArray(items, depth);
    for (let index = 0; index < copy.length; index++) copy[index] = this.#inside(index, items[index], depth);
    return copy;
  }

  #emptyObject(depth: number): JsonObject {
    if (depth >= this.#limits.depth) throw tooDeep('input', this.#limits);
    return {};
  }

  #emptyArray(items: unknown[], depth: number): Json[] {
    if (depth >= this.#limits.depth) throw tooDeep('input', this.#limits);
    const { length } = items;
    if ((this.bytes += length) > this.#limits.input_bytes) throw tooManyBytes(this.#limits);
    // A list that grows by `push` keeps spare room, several times what a short one needs.
    // oxlint-disable-next-line no-new-array
    return new Array<Json>(length);
  }

  #object(value: object, depth: number): Json {
    if (depth >= this.#limits.depth) throw tooDeep('input', this.#limits);
    if (value.constructor !== Object) {
      // A Map, a Set or a Promise would turn into `{}`.
      const kind = Object.prototype.toString.call(value).slice(8, -1);
      if (kind !== 'Object') return this.#refuse(`is of the class ${kind}, which JSON cannot hold`);
    }
    const copy = { ...value } as JsonObject;
    for (const key in copy) {
      const inner = copy[key];
      if (inner === undefined) {
        delete copy[key];
        continue;
      }
      this.bytes += key.length + 3;
      const plain = this.#inside(key, inner, depth);
      if (!Object.is(plain, inner)) put(copy, key, plain);
    }
    return copy;
  }

  #inside(step: string | number, value: unknown, depth: number): Json {
    // Most values can hold no fault, and so need no path.
    if (typeof value === 'string' || typeof value === 'boolean') return this.of(value);
    this.#path.push(step);
    const copy = this.of(value, depth + 1);
    this.#path.pop();
    return copy;
  }

  #refuse(message: string): null {
    if (this.faults.length < 10) this.faults.push({ path: [...this.#path], message });
    return null;
  }
}

export function tooDeep(what: 'input' | 'output', { depth }: Pick<ValueLimits, 'depth'>): SkillError {
  return new SkillError(
    'TOO_LARGE',
    `The ${what} nests more than ${depth} levels deep (limits.depth)${what === 'input' ? ', or contains itself' : ''}. Flatten it.`,
    { details: { limit: 'limits.depth', max: depth } },
  );
}

export function tooManyBytes({ input_bytes }: SizeLimits): SkillError {
  return new SkillError(
    'TOO_LARGE',
    `The input is over ${input_bytes} bytes (limits.input_bytes). Send less at once.`,
    {
      details: { limit: 'limits.input_bytes', max: input_bytes },
    },
  );
}
