import { isObject, type Json, type JsonObject } from '../core/json.js';
import { cached } from '../core/maps.js';
import { type Compiled, createCompiler, type Evaluated } from './ajv-compiler.js';
import { CONSTRAINT_KEYWORDS, type Constraint, constraintsOf, type Test } from './constraints.js';
import { Fingerprints } from './fingerprints.js';
import { asserts, everySchema, listOf, mapOf, type Schema, subschemas, typesOf } from './keywords.js';
import { Patterns } from './pattern.js';
import { isContainer, TYPE_TESTS } from './values.js';

/** Most schemas use no more than these, and are checked without the time that it takes to load Ajv. */
const PLAIN_KEYWORDS = new Set([
  'type',
  'properties',
  'required',
  'additionalProperties',
  'items',
  ...CONSTRAINT_KEYWORDS,
]);

type Verdict = Evaluated | false;

/** Says whether a value is valid under one schema, or under any part of it. Parts are compiled on first use. */
export class Validator {
  readonly root: Schema;
  readonly patterns = new Patterns();
  readonly fingerprints = new Fingerprints();
  readonly #tests = new Map<Schema, Test>();
  readonly #compiled = new Map<Schema, Compiled>();
  readonly #constraints = new Map<JsonObject, Constraint[]>();
  readonly #followers = new Map<Schema, (value: Json) => Verdict>();
  #compile: ((schema: Schema) => Compiled) | undefined;
  #tracksEvaluated = false;
  /** Cleanup functions for the results cached while following references. `forget` runs and removes them. */
  readonly #cleanUps: (() => void)[] = [];

  constructor(root: Schema) {
    this.root = root;
  }

  test(schema: Schema): Test {
    return cached(this.#tests, schema, () => (isPlain(schema) ? this.#plain(schema) : this.#ajv(schema)));
  }

  constraints(schema: JsonObject): Constraint[] {
    return cached(this.#constraints, schema, () => constraintsOf(schema, this));
  }

  /** The first keyword of `schema` that an invalid value fails, as Ajv reports it. */
  failure(schema: Schema, value: Json): NonNullable<Compiled['errors']>[number] | undefined {
    const validate = this.#ajv(schema);
    return validate(value) ? undefined : validate.errors?.at(-1);
  }

  /** Compiles now, so that errors appear here and not at first use. */
  compileAll(schemas: Schema[]): void {
    for (const schema of schemas) this.#ajv(schema)(null);
  }

  /** Clears the cached results. Call it when done with a value. */
  forget(): void {
    this.patterns.resetClock();
    this.fingerprints.forget();
    while (this.#cleanUps.length > 0) this.#cleanUps.pop()?.();
  }

  #ajv(schema: Schema): Compiled {
    if (!this.#compile) {
      this.#tracksEvaluated = everySchema(this.root, this.root).some(
        (each) => 'unevaluatedProperties' in each || 'unevaluatedItems' in each,
      );
      this.#compile = createCompiler({
        root: this.root,
        tracksEvaluated: this.#tracksEvaluated,
        patterns: this.patterns,
        constraints: (each) => this.constraints(each).map(({ test }) => test),
        follow: (target) => this.#follower(target),
      });
    }
    return cached(this.#compiled, schema, this.#compile);
  }

  /** Results are cached, because recursive unions would otherwise validate one value exponentially often. */
  #follower(target: Schema): (value: Json) => Verdict {
    return cached(this.#followers, target, () => {
      let validate: Compiled | undefined;
      const judge = (value: Json): Verdict => {
        validate ??= this.#ajv(target);
        return validate(value) && (this.#tracksEvaluated ? { ...validate.evaluated } : NOTHING_TRACKED);
      };
      if (!this.#tracksEvaluated && !refers(target)) return judge;
      const verdicts = new Map<Json, Verdict>();
      let last: { value: Json; verdict: Verdict } | undefined;
      const cleanUp = (): void => {
        verdicts.clear();
        last = undefined;
      };
      return (value) => {
        if (last?.value === value) return last.verdict;
        const verdict = verdicts.get(value) ?? judge(value);
        if (!last) this.#cleanUps.push(cleanUp);
        if (isContainer(value)) verdicts.set(value, verdict);
        last = { value, verdict };
        return verdict;
      };
    });
  }

  #plain(schema: Schema): Test {
    if (typeof schema === 'boolean') return () => schema;
    const tests: Test[] = [];
    const types = typesOf(schema)?.map((type) => TYPE_TESTS[type] as Test);
    if (types) tests.push(types.length === 1 ? (types[0] as Test) : (value) => types.some((test) => test(value)));
    tests.push(...this.constraints(schema).map(({ test }) => test));
    if (schema.items !== undefined) {
      const item = this.test(schema.items as Schema);
      tests.push((value) => !Array.isArray(value) || value.every((each) => item(each)));
    }
    if ('properties' in schema || 'required' in schema || 'additionalProperties' in schema) {
      tests.push(this.#plainObject(schema));
    }
    return allOf(tests);
  }

  #plainObject(schema: JsonObject): Test {
    const required = listOf<string>(schema.required);
    const fields = new Map(Object.entries(mapOf(schema.properties)).map(([name, each]) => [name, this.test(each)]));
    const other = this.test((schema.additionalProperties ?? true) as Schema);
    return (value) => {
      if (!isObject(value)) return true;
      for (const name of required) if (!Object.hasOwn(value, name)) return false;
      for (const key in value) if (!(fields.get(key) ?? other)(value[key] as Json)) return false;
      return true;
    };
  }
}

export function allOf(tests: Test[]): Test {
  if (tests.length === 1) return tests[0] as Test;
  return (value) => {
    for (const test of tests) if (!test(value)) return false;
    return true;
  };
}

const NOTHING_TRACKED: Evaluated = Object.freeze({});

function isPlain(schema: Schema): boolean {
  if (typeof schema === 'boolean') return true;
  return (
    Object.keys(schema).every((keyword) => PLAIN_KEYWORDS.has(keyword) || !asserts(keyword)) &&
    !Array.isArray(schema.items) &&
    subschemas(schema).every(([, inner]) => isPlain(inner))
  );
}

function refers(schema: Schema): boolean {
  return typeof schema === 'object' && ('$ref' in schema || subschemas(schema).some(([, inner]) => refers(inner)));
}
