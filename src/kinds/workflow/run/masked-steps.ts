import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { MARK, maskedValue } from '../../../core/masked.js';

type Expression = (scope: JsonObject) => Json;

/** Makes an expression fail if it reads a part of a step's output in which a secret was masked. Other parts stay usable. */
export class MaskedSteps {
  readonly #ids = new Set<string>();
  readonly #guarded = new WeakMap<object, Json>();

  add(stepId: string): void {
    this.#ids.add(stepId);
  }

  evaluate(expression: Expression, scope: JsonObject): Json {
    if (this.#ids.size === 0) return expression(scope);
    // The copy reads every part of the value, and leaves no guard in it.
    return JSON.parse(JSON.stringify(expression(this.#guard(scope)))) as Json;
  }

  isReadBy(expression: Expression, scope: JsonObject): boolean {
    if (this.#ids.size === 0) return false;
    try {
      this.evaluate(expression, scope);
      return false;
    } catch {
      return true;
    }
  }

  #guard(scope: JsonObject): JsonObject {
    const steps = { ...(scope.steps as JsonObject) };
    for (const id of this.#ids) if (Object.hasOwn(steps, id)) this.#guardField(steps, id, id);
    return { ...scope, steps };
  }

  #guardField(holder: JsonObject, key: string, stepId: string): void {
    const value = holder[key] as Json;
    const get = (): Json => {
      if (isMasked(value)) throw maskedValue(`What it reads of step "${stepId}"`);
      return typeof value === 'object' && value !== null ? this.#guardedCopy(value, stepId) : value;
    };
    Object.defineProperty(holder, key, { get, enumerable: true });
  }

  #guardedCopy(value: JsonObject | Json[], stepId: string): Json {
    let copy = this.#guarded.get(value);
    if (copy) return copy;
    this.#guarded.set(value, (copy = Array.isArray(value) ? [...value] : { ...value }));
    for (const key of Object.keys(value)) this.#guardField(copy as JsonObject, key, stepId);
    return copy;
  }
}

/** An object with a masked key would seem to lack that field. */
function isMasked(value: Json): boolean {
  if (typeof value === 'string') return value.includes(MARK);
  return isObject(value) && Object.keys(value).some((key) => key.includes(MARK));
}
