import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { cached } from '../../core/maps.js';
import { choicesOf, listOf, mapOf } from '../../schema/keywords.js';
import type { Shape } from '../../schema/shape.js';
import { numericPlaces } from './numeric-text.js';
import * as sets from './value-set.js';

/** The inputs whose fields each have a value of its set. Fields go by their path, as JSON. */
export type Region = ReadonlyMap<string, sets.ValueSet>;

/** Where a condition cannot be followed exactly, `over` gives too many inputs, and `under` too few. */
export type Side = 'over' | 'under';

export const EVERYWHERE: Region[] = [new Map()];

const MAX_REGIONS = 64;
const MAX_STEPS = 12_000_000;
const PRESENT = sets.complement(sets.only(sets.ABSENT));
const NUMBERS = { ...sets.ANYTHING, except: false };

/** Works with the conditions of one table as sets of inputs. Past a fixed amount of work, it only estimates. */
export class Regions {
  readonly #input: Shape;
  readonly #numeric: Set<string>;
  readonly #allowed = new Map<string, sets.ValueSet>();
  #steps = 0;

  constructor(input: Shape, conditions: JsonObject[]) {
    this.#input = input;
    this.#numeric = new Set(conditions.flatMap(numericPlaces).map((path) => JSON.stringify(path)));
  }

  get exhausted(): boolean {
    return this.#steps > MAX_STEPS;
  }

  /** The inputs for which a checked condition holds. */
  of(condition: Json, side: Side, path: string[] = []): Region[] {
    if (!isObject(condition) || this.exhausted || this.#readsTextAsNumber(path)) return unknown(side);
    return Object.keys(condition).reduce(
      (regions, keyword) => this.#both(regions, this.#ofKeyword(condition as JsonObject, keyword, side, path), side),
      EVERYWHERE,
    );
  }

  /** Leaves out what `input_schema` refuses. */
  valid(regions: Region[]): Region[] {
    return regions.flatMap((region) => {
      const allowed = new Map([...region.keys()].map((field) => [field, this.#allowedAt(field)]));
      return this.#meet(region, allowed) ?? [];
    });
  }

  /** The valid inputs of `regions` outside `taken`, or more. It is the same list where nothing was taken. */
  without(regions: Region[], taken: Region): Region[] {
    if (regions.every((region) => this.#apart(region, taken))) return regions;
    const left = regions.flatMap((region) =>
      this.#apart(region, taken) ? [region] : this.valid(this.#outside(region, taken)),
    );
    return left.length > MAX_REGIONS ? regions : left;
  }

  #ofKeyword(condition: JsonObject, keyword: string, side: Side, path: string[]): Region[] {
    const value = condition[keyword] as Json;
    const where = (set: sets.ValueSet | undefined, at = path): Region[] =>
      set ? [new Map([[JSON.stringify(at), set]])] : unknown(side);
    const all = (parts: Region[][]): Region[] => parts.reduce((a, b) => this.#both(a, b, side), EVERYWHERE);
    const branches = (): Region[][] => listOf<Json>(value).map((branch) => this.of(branch, side, path));
    const required = new Set(listOf<string>(condition.required));
    switch (keyword) {
      case 'const':
        return where(sets.setOf([value]));
      case 'enum':
        return where(sets.setOf(listOf<Json>(value)));
      case 'type':
        if (value === 'object') return path.length === 0 ? EVERYWHERE : where(sets.only(sets.OBJECT));
        return where(value === 'number' ? NUMBERS : undefined);
      case 'required':
        if (condition.type !== 'object') return unknown(side);
        return all([...required].map((name) => where(PRESENT, [...path, name])));
      case 'properties':
        return all(
          Object.entries(mapOf<Json>(value)).map(([name, inner]) =>
            condition.type === 'object' && required.has(name) ? this.of(inner, side, [...path, name]) : unknown(side),
          ),
        );
      case 'allOf':
        return all(branches());
      case 'anyOf':
        return capped(branches().flat(), side);
      case 'not':
        return all(
          this.of(value, side === 'over' ? 'under' : 'over', path).map((one) => this.#outside(new Map(), one)),
        );
      default:
        return where(sets.boundedBy(keyword, value));
    }
  }

  /** There, "250" is a number to one rule and text to the next, so no one set describes a condition. */
  #readsTextAsNumber(path: string[]): boolean {
    return this.#numeric.has(JSON.stringify(path)) && this.#shapeAt(path).admitsType('');
  }

  #both(first: Region[], second: Region[], side: Side): Region[] {
    if (this.exhausted) return unknown(side);
    return capped(
      first.flatMap((one) => second.flatMap((other) => this.#meet(one, other) ?? [])),
      side,
    );
  }

  #meet(one: Region, other: Region): Region | undefined {
    const met = new Map(one);
    this.#steps += 10 + one.size;
    for (const [field, set] of other) {
      const own = one.get(field);
      const shared = own ? this.#intersect(own, set) : set;
      if (sets.isEmpty(shared)) return undefined;
      met.set(field, shared);
    }
    return met;
  }

  #apart(one: Region, other: Region): boolean {
    for (const [field, set] of other) {
      const own = one.get(field);
      this.#steps++;
      if (own && sets.isEmpty(this.#intersect(own, set))) return true;
    }
    return false;
  }

  #outside(region: Region, taken: Region): Region[] {
    const pieces: Region[] = [];
    let rest: Region | undefined = region;
    for (const [field, set] of taken) {
      const piece = rest && this.#meet(rest, new Map([[field, sets.complement(set)]]));
      if (piece) pieces.push(piece);
      rest &&= this.#meet(rest, new Map([[field, set]]));
    }
    return pieces;
  }

  #intersect(a: sets.ValueSet, b: sets.ValueSet): sets.ValueSet {
    this.#steps += sets.sizeOf(a) + sets.sizeOf(b);
    return sets.intersect(a, b);
  }

  #allowedAt(field: string): sets.ValueSet {
    return cached(this.#allowed, field, () => {
      const path = JSON.parse(field) as string[];
      const values = valuesOf(this.#shapeAt(path));
      if (path.length === 1 && this.#input.required.has(path[0] as string)) return sets.intersect(values, PRESENT);
      return values.except ? values : { ...values, listed: new Set([...values.listed, sets.ABSENT]) };
    });
  }

  #shapeAt(path: string[]): Shape {
    return path.reduce((shape, name) => shape.child(name), this.#input);
  }
}

/** Every value that the schema allows, and maybe more. */
function valuesOf(shape: Shape): sets.ValueSet {
  const samples: Record<string, Json> = { true: true, false: false, null: null, [sets.OBJECT]: {}, [sets.LIST]: [] };
  const admitted = Object.keys(samples).filter((name) => shape.admitsType(samples[name] as Json));
  const typed: sets.ValueSet = {
    ...(shape.admitsType('') ? sets.ANYTHING : sets.only(...admitted)),
    ranges: shape.admitsType(0) ? sets.ANYTHING.ranges : [],
    whole: !shape.admitsType(0.5),
  };
  const limits = shape.parts.flatMap((part) => {
    const choices = choicesOf(part);
    return [choices && sets.setOf(choices), ...Object.entries(part).map(([key, limit]) => sets.boundedBy(key, limit))];
  });
  return limits.filter((set) => set !== undefined).reduce(sets.intersect, typed);
}

function unknown(side: Side): Region[] {
  return side === 'over' ? EVERYWHERE : [];
}

function capped(regions: Region[], side: Side): Region[] {
  if (regions.length <= MAX_REGIONS) return regions;
  return side === 'over' ? EVERYWHERE : regions.slice(0, MAX_REGIONS);
}
