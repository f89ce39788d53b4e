import type { Json } from '../core/json.js';
import { Defaults, type Plan } from './defaults.js';
import { explain } from './explain.js';
import type { Fault } from './faults.js';
import { findInexactIntegers } from './huge-numbers.js';
import { PlainCopy, type SizeLimits } from './plain-json.js';
import { type Repaired, Repairer } from './repair.js';
import type { Shape } from './shape.js';

/** The work limit for repair and for defaults: this many arrays and objects, plus `STEPS_PER_BYTE` for each byte. */
const BASE_STEPS = 100_000;
const STEPS_PER_BYTE = 2;

export interface Prepared {
  value: Json;
  repaired: Repaired | undefined;
  /** Empty when the value is valid. */
  faults: Fault[];
}

/** A value whose copy is made already. */
export class Copied {
  readonly copy: PlainCopy;
  readonly value: Json;

  constructor(copy: PlainCopy, value: Json) {
    this.copy = copy;
    this.value = value;
  }
}

/** Copies, repairs, fills and validates. Call `shape.validator.forget()` afterwards. */
export function createPreparer(shape: Shape, fillsDefaults = true): (given: unknown, limits: SizeLimits) => Prepared {
  const plans = new Map<Shape, Plan>();
  return (given, limits) => {
    let copy = given instanceof Copied ? given.copy : new PlainCopy(limits);
    let value = given instanceof Copied ? given.value : copy.of(given);
    if (copy.faults.length > 0) return { value, repaired: undefined, faults: copy.faults };
    const steps = BASE_STEPS + STEPS_PER_BYTE * copy.bytes;
    let valid = shape.accepts(value);
    const repaired = new Repairer(limits, steps).repair(shape, value, valid);
    if (repaired) {
      // JSON that came as text may hold huge numbers of its own.
      copy = new PlainCopy(limits);
      value = copy.of(repaired.value);
      valid = shape.accepts(value);
    }
    const inexact = copy.hasHugeNumber ? findInexactIntegers(shape, value) : [];
    if (inexact.length > 0) return { value, repaired, faults: inexact };
    const filled = fillsDefaults ? new Defaults(plans, limits, steps).fill(shape, value) : value;
    if (filled !== value && shape.accepts(filled)) return { value: filled, repaired, faults: [] };
    return { value, repaired, faults: valid ? [] : explain(shape, filled) };
  };
}
