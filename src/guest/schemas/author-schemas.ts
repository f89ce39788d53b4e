import type { Issue, Side } from '../../core/messages.js';

export type Fields = Record<PropertyKey, unknown>;

type Key = PropertyKey | { key: PropertyKey };
type Issues = readonly { message: string; path?: readonly Key[] }[];

/** The parts of Standard Schema and Standard JSON Schema that are used here. */
interface Standard {
  vendor: string;
  validate(value: unknown): Promise<{ value?: unknown; issues?: Issues }> | { value?: unknown; issues?: Issues };
  jsonSchema?: Record<Side, (options: Fields) => unknown>;
}

/** What `jsonSchema()` and `zodSchema()` of the AI SDK give. */
interface AiSchema {
  jsonSchema: unknown;
  validate?: (value: unknown) => unknown;
}

export type Parse = (value: unknown) => Promise<unknown>;

const MAX_ISSUES = 11;

/** The author's schema has refused a value. */
export class Refusal extends Error {
  readonly side: Side;
  readonly issues: Issue[];

  constructor(side: Side, issues: Issues) {
    super();
    this.side = side;
    this.issues = [...issues].slice(0, MAX_ISSUES).map(({ message, path = [] }) => ({
      message,
      path: Array.from(path, (step) => {
        const key = typeof step === 'object' ? step.key : step;
        return typeof key === 'number' ? key : String(key);
      }),
    }));
  }
}

export function isFields(value: unknown): value is Fields {
  return (typeof value === 'object' && value !== null) || typeof value === 'function';
}

export function standardOf(schema: unknown): Standard | undefined {
  return isFields(schema) ? (schema['~standard'] as Standard | undefined) : undefined;
}

export function isAiSchema(schema: unknown): schema is AiSchema {
  return isFields(schema) && schema[Symbol.for('vercel.ai.schema')] === true;
}

/** The first schema of this side among a module's exports and its skill object. */
export function findSchema(holders: unknown[], side: Side): unknown {
  for (const holder of holders.filter(isFields)) {
    // Before version 5, the AI SDK called it `parameters`.
    const { parameters } = side === 'input' && 'execute' in holder ? holder : ({} as Fields);
    let schema = holder[`${side}Schema`] ?? (standardOf(parameters) || isAiSchema(parameters) ? parameters : undefined);
    if (schema === undefined || schema === null) continue;
    // The AI SDK's lazySchema() gives a function. So is a type of ArkType.
    if (typeof schema === 'function' && !standardOf(schema)) schema = (schema as () => unknown)();
    if (standardOf(schema) || isAiSchema(schema) || isPlainJson(schema)) return schema;
    throw new Error(
      `${side}Schema is neither a Standard Schema, such as z.object({…}) of zod, nor a plain JSON Schema.`,
    );
  }
  return undefined;
}

/** Runs the schema's own rules, defaults and transforms. A plain JSON Schema has none. */
export function parserOf(schema: unknown, side: Side): Parse | undefined {
  const standard = standardOf(schema);
  // The standard method of zod tries a parse without awaiting first, which would run async refinements twice.
  const ownMethod = standard?.vendor === 'zod' ? (schema as Fields).safeParseAsync : undefined;
  const validate = typeof ownMethod === 'function' ? ownMethod : isAiSchema(schema) && schema.validate;
  if (validate) {
    return async (value) => {
      const result = (await validate.call(schema, value)) as Fields;
      if (result.success) return ownMethod ? result.data : result.value;
      const { issues, message = 'The schema refused it' } = Object(result.error) as {
        issues?: Issues;
        message?: string;
      };
      throw new Refusal(side, Array.isArray(issues) ? issues : [{ message }]);
    };
  }
  if (!standard) return undefined;
  return async (value) => {
    const result = await standard.validate(value);
    if (result.issues) throw new Refusal(side, result.issues);
    return result.value;
  };
}

/** Not so a bare map of zod fields, or a schema of a library that lacks the standard. */
function isPlainJson(value: unknown): boolean {
  if (!isFields(value)) return true;
  if (!Array.isArray(value) && ![Object.prototype, null].includes(Object.getPrototypeOf(value) as null)) return false;
  return !standardOf(value) && Object.values(value).every(isPlainJson);
}
