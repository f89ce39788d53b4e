import { messageOf, SkillError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject, textOf } from '../../core/json.js';
import { isContainer, put } from '../values.js';
import { type Expression, type Hole, jmespath, parseText, quoteHole, soleHole } from './expression.js';
import { compareMixed, refuseInexact } from './numbers.js';
import { refuseOversized } from './oversized.js';

/** Gives a written value with its expressions filled in. Throws `SkillError`. */
export type Template = (scope: JsonObject) => Json;

type Interpreter = ReturnType<typeof jmespath>['TreeInterpreter'];

/** The work limit for one template. A unit is one value or 16 characters. Counting, unlike timing, is deterministic. */
const BUDGET = 5_000_000;
const CHARS_PER_UNIT = 16;
const UNITS_PER_OPERATION = 4;
const UNITS_PER_EXACT_COMPARISON = 40;
/** Functions that look at no more than the top of an array or object. */
const CHEAP = new Set(['length', 'not_null', 'to_array', 'type']);
const LIST_READERS = new Set(['IndexExpression', 'Projection', 'FilterProjection', 'ValueProjection']);

/** Evaluates expressions in the host process, where they cannot be killed, so all their work counts toward a limit. */
export class Evaluator {
  readonly #interpreter: Interpreter;
  /** Counts no work, so it gets only values that are worked out already. */
  readonly #plain: Interpreter = jmespath().TreeInterpreter;
  readonly #visitPlainly: (node: Expression, value: Json) => Json;
  #left = 0;
  #variables = new Map<string, Json>();
  #parent: Expression | undefined;

  constructor() {
    const interpreter = new (jmespath().TreeInterpreter.constructor as new () => Interpreter)();
    this.#interpreter = interpreter;
    this.#visitPlainly = interpreter.visit.bind(interpreter) as (node: Expression, value: Json) => Json;
    interpreter.visit = (node, value) => this.#visit(node, value as Json);
  }

  compile(written: Json): Template {
    const fill = this.#compile(written);
    return (scope) => {
      this.#left = BUDGET;
      return fill(scope);
    };
  }

  /** For a part of an expression that has been worked out before. Its value is not weighed, so it must not be sent on. */
  evaluate(expression: Expression, scope: JsonObject): Json {
    this.#left = BUDGET;
    return this.#evaluate({ source: '…', expression }, scope, () => {});
  }

  #compile(written: Json): Template {
    if (Array.isArray(written)) {
      const items = written.map((item) => this.#compile(item));
      return (scope) => items.map((item) => item(scope));
    }
    if (isContainer(written)) {
      const fields = Object.entries(written).map(([key, value]) => [key, this.#compile(value)] as const);
      return (scope) => {
        const object: JsonObject = {};
        for (const [key, field] of fields) put(object, key, field(scope));
        return object;
      };
    }
    if (typeof written !== 'string') return () => written;
    const pieces = parseText(written);
    const sole = soleHole(pieces);
    const weigh = (value: Json): void => this.#weigh(value);
    if (sole) return (scope) => this.#evaluate(sole, scope, weigh);
    const checkText = (value: Json): void => {
      refuseOversized(value);
      weigh(value);
    };
    return (scope) => {
      const values = pieces.map((piece) =>
        typeof piece === 'string' ? piece : this.#evaluate(piece, scope, checkText),
      );
      // Fail on a missing value: text such as "account-" would look like a real result.
      if (values.includes(null)) return null;
      return values.map(textOf).join('');
    };
  }

  #evaluate({ source, expression }: Hole, scope: JsonObject, check: (value: Json) => void): Json {
    try {
      const value = this.#interpreter.search(expression, scope);
      check(value);
      return value;
    } catch (error) {
      this.#variables = new Map();
      this.#parent = undefined;
      if (this.#left >= 0) {
        const cause = messageOf(error).replace(/^not-a-number(: undefined)?$/, 'arithmetic needs numbers');
        const message = `${quoteHole(source)} failed: ${cause.replace(/\.?$/, '.')}`;
        throw new SkillError(error instanceof SkillError ? error.code : 'SKILL_EXECUTION_FAILED', message, {
          retryable: false,
        });
      }
      const message = `${quoteHole(source)} is too costly for an expression. Move that work into a skill.`;
      throw new SkillError('TOO_LARGE', message);
    }
  }

  #visit(node: Expression, current: Json): Json {
    this.#spend(UNITS_PER_OPERATION);
    const parent = this.#parent;
    this.#parent = node;
    const value = this.#apply(node, current) ?? null;
    this.#parent = parent;
    if (typeof value === 'number' && !Number.isFinite(value)) throw new Error('the result is not a finite number');
    if (node.type === 'Arithmetic' || (node.type === 'Function' && node.name === 'to_number')) refuseInexact(value);
    if (parent && isObject(value) && isReadInto(node, parent)) refuseOversized(value);
    if (parent?.type === 'Comparator') this.#weighCompared(value, parent);
    else if (parent?.type === 'Flatten' && Array.isArray(value))
      for (const item of value) this.#spend(UNITS_PER_OPERATION * (Array.isArray(item) ? item.length + 1 : 1));
    else if (parent && isObject(value) && isTested(node, parent)) this.#spend(breadth(value));
    return value;
  }

  #apply(node: Expression, current: Json): Json | undefined {
    // The library would find inherited members, such as `constructor`.
    if (node.type === 'Field') {
      if (isObject(current) && Object.hasOwn(current, node.name)) return current[node.name];
      refuseOversized(current);
      return null;
    }
    if (node.type === 'Variable') return this.#variables.get(node.name);
    if (node.type === 'Function') return this.#call(node.name, node.children, current);
    if (node.type === 'Comparator') return this.#compare(node, current);
    if (node.type === 'Slice') this.#spend(typeof current === 'string' ? current.length : sliceCost(node, current));
    if (node.type !== 'LetExpression') return this.#visitPlainly(node, current);
    // The library would continue in a new interpreter, which would not count its work.
    const outer = this.#variables;
    const bound = node.bindings.map(({ variable, reference }) => [variable, this.#visit(reference, current)] as const);
    this.#spend(outer.size);
    this.#variables = new Map([...outer, ...bound]);
    const value = this.#visit(node.expression, current);
    this.#variables = outer;
    return value;
  }

  #compare(node: Extract<Expression, { type: 'Comparator' }>, current: Json): Json {
    const [left, right] = [this.#visit(node.left, current), this.#visit(node.right, current)];
    const mixed = compareMixed(node.name, left, right);
    if (mixed !== undefined) {
      this.#spend(UNITS_PER_EXACT_COMPARISON);
      return mixed;
    }
    return this.#plain.visit({ ...node, left: literal(left), right: literal(right) }, null) as Json;
  }

  #call(name: string, children: Expression[], current: Json): Json {
    const args = children.map((child) => this.#visit(child, current));
    const [first = null, second, third] = args;
    if (!CHEAP.has(name)) for (const arg of args) this.#weigh(arg);
    else if (name === 'length' && !Array.isArray(first)) this.#spend(breadth(first));
    this.#spend(growth(name, args));
    if ((name === 'sum' || name === 'avg') && Array.isArray(first)) {
      let total = 0;
      for (const item of first) if (typeof item === 'number') refuseInexact((total += item));
    }
    // The library sorts numbers as text, takes quadratic time to trim, and replaces inside its own replacements.
    if (name === 'sort' && Array.isArray(first) && first.every((item) => typeof item === 'number')) {
      return first.toSorted((a, b) => a - b);
    }
    if (typeof first === 'string') {
      if (name.startsWith('trim') && typeof (second ?? '') === 'string') return trim(name, first, second as string);
      if (
        name === 'replace' &&
        typeof second === 'string' &&
        typeof third === 'string' &&
        typeof args[3] === 'number'
      ) {
        let left = args[3];
        return first.replaceAll(second, (found) => (left-- > 0 ? third : found));
      }
    }
    return this.#interpreter.runtime.callFunction(name, args);
  }

  /** Only two containers, or two strings, take long to compare. */
  #weighCompared(value: Json, { left, right }: { left: Expression; right: Expression }): void {
    if (left.type !== 'Literal' && right.type !== 'Literal') this.#weigh(value);
    else if (isObject(value)) this.#spend(breadth(value));
  }

  /** A value can hold the same part many times over, so its size as JSON may be far beyond what it took to make. */
  #weigh(value: Json | undefined): void {
    if (!isContainer(value)) return this.#spend(typeof value === 'string' ? 1 + value.length / CHARS_PER_UNIT : 1);
    this.#spend(1);
    if (Array.isArray(value)) return value.forEach((item) => this.#weigh(item));
    for (const key in value) {
      this.#spend(key.length / CHARS_PER_UNIT);
      this.#weigh(value[key]);
    }
  }

  #spend(units: number): void {
    if ((this.#left -= units) < 0) throw new RangeError('The budget is spent.');
  }
}

/** JMESPath's idea of truth: 0 is true, and what is empty is false. */
export function isTruthy(value: Json): boolean {
  return isContainer(value) ? Object.keys(value).length > 0 : value !== null && value !== false && value !== '';
}

function literal(value: Json): Expression {
  return { type: 'Literal', value };
}

function breadth(value: Json): number {
  if (typeof value === 'string' || Array.isArray(value)) return value.length + 1;
  return isObject(value) ? Object.keys(value).length + 1 : 1;
}

function sliceCost({ start, stop }: { start: number | null; stop: number | null }, list: Json): number {
  const length = Array.isArray(list) ? list.length : 0;
  return stop !== null && stop >= 0 && (start ?? 0) >= 0 ? Math.min(length, Math.abs(stop - (start ?? 0))) : length;
}

/** To test an object for truth, or to project its values, the library lists its keys. */
function isTested(node: Expression, parent: Expression): boolean {
  if (parent.type === 'Ternary' || parent.type === 'FilterProjection') return parent.condition === node;
  return ['NotExpression', 'OrExpression', 'AndExpression', 'ValueProjection'].includes(parent.type);
}

function isReadInto(node: Expression, parent: Expression): boolean {
  if (parent.type === 'Function') return parent.name !== 'not_null';
  if (parent.type === 'Flatten') return true;
  return LIST_READERS.has(parent.type) && 'left' in parent && parent.left === node;
}

/** How much a function may allocate beyond the size of its arguments. It is charged before the function runs. */
function growth(name: string, [first = null, second = null, third = null]: Json[]): number {
  if (name.startsWith('pad_')) return typeof second === 'number' ? Math.max(second, 0) / CHARS_PER_UNIT : 0;
  if (name === 'join') return (breadth(first) * breadth(second)) / CHARS_PER_UNIT;
  if (name === 'replace')
    return ((breadth(first) / Math.max(breadth(second) - 1, 1)) * (breadth(third) + 4)) / CHARS_PER_UNIT;
  return name === 'split' || name === 'reverse' || name.startsWith('sort') ? breadth(first) : 0;
}

function trim(name: string, text: string, chars: string | undefined): string {
  const unwanted = new Set(chars?.split(''));
  const strips = (char: string): boolean => (chars ? unwanted.has(char) : /[\s\x85]/.test(char));
  let [start, end] = [0, text.length];
  if (name !== 'trim_right') while (start < end && strips(text.charAt(start))) start++;
  if (name !== 'trim_left') while (end > start && strips(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}
