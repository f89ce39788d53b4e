import type { Json, JsonObject } from '../core/json.js';
import { append, cached } from '../core/maps.js';
import { intendedBranch } from './branches.js';
import { MAX_FAULTS } from './faults.js';
import type { Path } from './keywords.js';
import { maxValuesIn, parseJson } from './parse-json.js';
import { PlainCopy, type SizeLimits } from './plain-json.js';
import { exposeRounding } from './rounded-integers.js';
import type { Shape, Union } from './shape.js';
import { canonical, isContainer, show, significantDigits } from './values.js';

const MAX_NOTES = 50;
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;

/** A changed value. The one it came from is left as it was. */
export interface Repaired {
  value: Json;
  /** The first few changes, with paths that start at this value. */
  notes: { path: Path; message: string }[];
  count: number;
}

/** Repairs one value: looks for an interpretation of it that its schema accepts. */
export class Repairer {
  readonly #limits: SizeLimits;
  #stepsLeft: number;
  #tried: Map<Shape, Map<Json, Repaired | null>> | undefined;

  /** Past `steps`, the search throws a `RangeError`. */
  constructor(limits: SizeLimits, steps: number) {
    this.#limits = limits;
    this.#stepsLeft = steps;
  }

  /** Undefined when nothing changes. The result may still be invalid. In a value known to be `valid`, only keys change. */
  repair(shape: Shape, value: Json, valid: boolean, depth = 0): Repaired | undefined {
    if (!isContainer(value)) {
      return valid || typeof value !== 'string' || shape.accepts(value) ? undefined : this.#reread(shape, value, depth);
    }
    if (valid && !shape.holds.names) return undefined;
    if (--this.#stepsLeft < 0) throw new RangeError('The search for a repair is too long.');
    const repaired = Array.isArray(value)
      ? this.#items(shape, value, valid, depth)
      : this.#fields(shape, value, valid, depth);
    return shape.branching ? this.#branches(shape, value, repaired, depth) : repaired;
  }

  #reread(shape: Shape, text: string, depth: number): Repaired | undefined {
    const readings = shape
      .choicesLike(text)
      .map((choice) => noted(choice, `changed the letter case to ${show(choice)}`));
    const parsed = this.#parse(shape, text, depth);
    const valid = [...readings, ...(parsed ? [parsed] : [])].filter(({ value }) => shape.accepts(value));
    if (valid.length > 0) return valid.length === 1 ? valid[0] : undefined;
    // Still invalid, but the error can now say what is wrong with the number, or inside the object.
    return parsed && !shape.admitsType(text) && shape.admitsType(parsed.value) ? parsed : undefined;
  }

  #parse(shape: Shape, text: string, depth: number): Repaired | undefined {
    if (text === 'true' || text === 'false') return noted(text === 'true', 'read the text as a boolean');
    if (text.length < 400 && JSON_NUMBER.test(text)) {
      const number = Number(text) || 0;
      const exact = Number.isFinite(number) && significantDigits(text) === significantDigits(String(number));
      // An integer that loses digits is still converted, so that it is later rejected with a helpful message.
      const tooLong = /^-?\d{16,19}$/.test(text) && significantDigits(String(number)).length > 9;
      return exact || tooLong ? noted(number, 'read the text as a number') : undefined;
    }
    if (!/^\s*[[{]/.test(text)) return undefined;
    let parsed: Json;
    try {
      parsed = parseJson(exposeRounding(text), maxValuesIn(this.#limits.input_bytes)) as Json;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      return undefined;
    }
    if (!shape.admitsType(parsed)) return undefined;
    this.#stepsLeft -= text.length / 16;
    const copy = new PlainCopy(this.#limits);
    const value = copy.of(parsed, depth);
    if (copy.faults.length > 0) return undefined;
    return join(noted(value, 'read the text as JSON'), this.repair(shape, value, false, depth));
  }

  #items(shape: Shape, items: Json[], valid: boolean, depth: number): Repaired | undefined {
    let repaired: Repaired | undefined;
    let hopeless = 0;
    // Stop repairing once there are enough faults for the error message.
    for (let index = 0; index < items.length && hopeless <= MAX_FAULTS; index++) {
      const item = items[index] as Json;
      const inner = this.repair(shape.child(index), item, valid, depth + 1);
      if (!valid && !inner && !isContainer(item) && !shape.child(index).accepts(item)) hopeless++;
      if (!inner) continue;
      repaired ??= { value: [...items], notes: [], count: 0 };
      (repaired.value as Json[])[index] = inner.value;
      adopt(repaired, index, inner);
    }
    return repaired;
  }

  #fields(shape: Shape, given: JsonObject, valid: boolean, depth: number): Repaired | undefined {
    if (valid && needsNoRepair(shape, given)) return undefined;
    let repaired = rename(shape, given);
    const object = (repaired?.value ?? given) as JsonObject;
    const known = valid && !repaired;
    for (const key in object) {
      const value = object[key] as Json;
      if (known && !isContainer(value)) continue;
      const child = shape.child(key);
      const drop = value === null && shape.names.has(key) && !shape.required.has(key) && !child.accepts(null);
      const inner = drop
        ? noted(null, 'dropped null for an optional field')
        : this.repair(child, value, known, depth + 1);
      if (!inner) continue;
      repaired ??= { value: { ...object }, notes: [], count: 0 };
      // The copy has this key as its own, so even `__proto__` is safe to assign.
      if (drop) delete (repaired.value as JsonObject)[key];
      else (repaired.value as JsonObject)[key] = inner.value;
      adopt(repaired, key, inner);
    }
    return repaired;
  }

  #branches(shape: Shape, given: Json, sofar: Repaired | undefined, depth: number): Repaired | undefined {
    let repaired = sofar;
    for (const union of shape.unions) repaired = join(repaired, this.#union(union, repaired?.value ?? given, depth));
    for (const consequence of shape.consequences(repaired?.value ?? given)) {
      repaired = join(repaired, this.#try(consequence, repaired?.value ?? given, depth));
    }
    return repaired;
  }

  #union(union: Union, value: Json, depth: number): Repaired | undefined {
    const valid = union.branches.filter((branch) => branch.accepts(value));
    if (valid.length > 0) return valid.length === 1 ? this.#try(valid[0] as Shape, value, depth) : undefined;
    const [first, ...others] = union.branches.flatMap((branch) => {
      const repaired = branch.admitsType(value) ? this.#try(branch, value, depth) : undefined;
      return repaired && branch.accepts(repaired.value) ? [repaired] : [];
    });
    if (first) return others.every((other) => canonical(other.value) === canonical(first.value)) ? first : undefined;
    const intended = intendedBranch(union, value);
    return intended && this.#try(intended, value, depth);
  }

  /** Each branch is tried once on each value, or nested unions would cost exponential time. */
  #try(branch: Shape, value: Json, depth: number): Repaired | undefined {
    const tried = cached((this.#tried ??= new Map()), branch, () => new Map<Json, Repaired | null>());
    return (
      cached<Json, Repaired | null>(
        tried,
        value,
        () => this.repair(branch, value, branch.accepts(value), depth) ?? null,
      ) ?? undefined
    );
  }
}

/** The fast path for the usual object, which has only declared keys and no nested values. */
function needsNoRepair({ names }: Shape, object: JsonObject): boolean {
  for (const key in object) if (isContainer(object[key]) || !names.has(key)) return false;
  return true;
}

function rename(shape: Shape, object: JsonObject): Repaired | undefined {
  if (shape.names.size === 0) return undefined;
  let claims: Map<string, string[]> | undefined;
  for (const key in object) {
    if (shape.declares(key)) continue;
    const [name, rival] = shape.namesLike(key);
    if (name === undefined || rival !== undefined || Object.hasOwn(object, name)) continue;
    append((claims ??= new Map<string, string[]>()), name, key);
  }
  if (!claims) return undefined;
  const names = new Map([...claims].flatMap(([name, keys]) => (keys.length === 1 ? [[keys[0] as string, name]] : [])));
  if (names.size === 0) return undefined;
  return {
    value: Object.fromEntries(Object.entries(object).map(([key, value]) => [names.get(key) ?? key, value])),
    notes: [...names]
      .slice(0, MAX_NOTES)
      .map(([key, name]) => ({ path: [name], message: `renamed from ${show(key)}` })),
    count: names.size,
  };
}

function noted(value: Json, message: string): Repaired {
  return { value, notes: [{ path: [], message }], count: 1 };
}

function adopt(outer: Repaired, step: string | number, inner: Repaired): void {
  outer.count += inner.count;
  for (const { path, message } of inner.notes) {
    if (outer.notes.length < MAX_NOTES) outer.notes.push({ path: [step, ...path], message });
  }
}

function join(first: Repaired | undefined, second: Repaired | undefined): Repaired | undefined {
  if (!first || !second) return second ?? first;
  const notes = [...first.notes, ...second.notes].slice(0, MAX_NOTES);
  return { value: second.value, notes, count: first.count + second.count };
}
