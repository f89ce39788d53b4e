import type { Json } from '../core/json.js';
import { chosenBranches } from './branches.js';
import { type Fault, MAX_FAULTS } from './faults.js';
import { type Path, typesOf } from './keywords.js';
import { INEXACT_INTEGER } from './plain-json.js';
import type { Shape } from './shape.js';
import { isContainer, significantDigits } from './values.js';

/** The numbers that may have been rounded on their way here. In an output, only a declared integer counts. */
export function findInexactIntegers(shape: Shape, value: Json, use: 'input' | 'output' = 'input'): Fault[] {
  const faults: Fault[] = [];
  const visit = (shapes: Shape[], each: Json, path: Path): void => {
    if (typeof each === 'number' && !Number.isSafeInteger(Math.trunc(each)) && !isQuantity(shapes, each, use)) {
      faults.push({ path, message: INEXACT_INTEGER });
    }
    if (!isContainer(each)) return;
    const applying = new Set(shapes);
    for (const outer of applying) for (const branch of chosenBranches(outer, each)) applying.add(branch);
    for (const [key, inner] of Array.isArray(each) ? each.entries() : Object.entries(each)) {
      if (faults.length > MAX_FAULTS) return;
      if (!isContainer(inner) && !(typeof inner === 'number' && Math.abs(inner) > Number.MAX_SAFE_INTEGER)) continue;
      visit(
        [...applying].map((outer) => outer.child(key)),
        inner,
        [...path, key],
      );
    }
  };
  visit([shape], value, []);
  return faults;
}

/**
 * The original digits are lost, so guess: an id has many significant digits and mostly fits 64 bits, unlike 6.02e23.
 */
function isQuantity(shapes: Shape[], value: number, use: 'input' | 'output'): boolean {
  const types = shapes.flatMap(({ possible }) => possible.flatMap((schema) => typesOf(schema) ?? []));
  if (use === 'output') return types.includes('number') || !types.includes('integer');
  if (types.includes('number')) return looksLikeQuantity(value);
  return !types.includes('integer') && isRound(value) && isVast(value);
}

/** Whether a field of the type `number` takes this value beyond 2^53. */
export function looksLikeQuantity(value: number): boolean {
  return isVast(value) || isRound(value);
}

function isRound(value: number): boolean {
  return significantDigits(String(value)).length <= 9;
}

function isVast(value: number): boolean {
  return Math.abs(value) > 2 ** 64;
}
