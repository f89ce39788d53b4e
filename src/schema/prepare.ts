import type { Json } from '../core/json.js';
import { Defaults, type Plan } from './defaults.js';
import { explain } from './explain.js';
import type { Fault } from './faults.js';
import { findInexactIntegers } from './huge-numbers.js';
import { PlainCopy, type SizeLimits } from './plain-json.js';
import { type Mended, Repairer } from './repair.js';
import type { Shape } from './shape.js';

/** The work limit for repair and for defaults: this many arrays and objects, plus `STEPS_PER_BYTE` for each byte. */
const BASE_STEPS = 100_000;
const STEPS_PER_BYTE = 2;

export interface Prepared {
  value: Json;
  mended: Mended | undefined;
  /** Empty when the value is valid. */
  faults: Fault[];
}

/** Copies, repairs, fills and validates. Call `shape.validator.forget()` afterwards. */
export function createPreparer(shape: Shape): (given: unknown, limits: SizeLimits) => Prepared {
  const plans = new Map<Shape, Plan>();
  return (given, limits) => {
    let copy = new PlainCopy(limits);
    let value = copy.of(given);
    if (copy.faults.length > 0) return { value, mended: undefined, faults: copy.faults };
    const steps = BASE_STEPS + STEPS_PER_BYTE * copy.bytes;
    let valid = shape.accepts(value);
    const mended = new Repairer(limits, steps).mend(shape, value, valid);
    if (mended) {
      // JSON that came as text may hold huge numbers of its own.
      copy = new PlainCopy(limits);
      value = copy.of(mended.value);
      valid = shape.accepts(value);
    }
    const inexact = copy.hasHugeNumber ? findInexactIntegers(shape, value) : [];
    if (inexact.length > 0) return { value, mended, faults: inexact };
    const filled = new Defaults(plans, limits, steps).fill(shape, value);
    if (filled !== value && shape.accepts(filled)) return { value: filled, mended, faults: [] };
    return { value, mended, faults: valid ? [] : explain(shape, filled) };
  };
}
