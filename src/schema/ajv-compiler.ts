import { createRequire } from 'node:module';
import type * as AjvModule from 'ajv/dist/2020.js';
import type { Json, JsonObject } from '../core/json.js';
import { CONSTRAINT_KEYWORDS, type Test } from './constraints.js';
import { asserts, isSchema, itemsOf, KEYWORDS, mapOf, resolveRef, type Schema } from './keywords.js';
import type { Patterns } from './pattern.js';

const require = createRequire(import.meta.url);

export type Compiled = AjvModule.ValidateFunction;

/** What a schema looked at in a valid value, for `unevaluatedProperties` and `unevaluatedItems`. */
export interface Evaluated {
  props?: unknown;
  items?: unknown;
}

export interface Hooks {
  root: Schema;
  tracksEvaluated: boolean;
  patterns: Patterns;
  constraints(schema: JsonObject): Test[];
  follow(target: Schema): (value: Json) => Evaluated | false;
}

/**
 * Compiles the parts of one schema. Ajv keeps all that it has compiled, so each schema has an instance of its own.
 * It sees only keywords that assert, in one dialect, and no `$id` or `$ref`: those are followed through `hooks`.
 */
export function createCompiler(hooks: Hooks): (schema: Schema) => Compiled {
  const { Ajv2020, _, Name } = require('ajv/dist/2020.js') as typeof AjvModule;
  const regExp = Object.assign((source: string) => hooks.patterns.get(source), { code: 'pattern' });
  const ajv = new Ajv2020({
    meta: false,
    validateSchema: false,
    strict: false,
    logger: false,
    ownProperties: true,
    loopRequired: 30,
    code: { regExp, optimize: false },
  });
  const call = ({ gen, data }: AjvModule.KeywordCxt, ref: unknown): AjvModule.Code =>
    _`${gen.scopeValue('keyword', { ref })}(${data})`;
  ajv.addKeyword({ keyword: 'passes', code: (cxt) => cxt.pass(call(cxt, cxt.schema)) });
  ajv.addKeyword({
    keyword: 'follows',
    before: 'not',
    code(cxt) {
      const result = cxt.gen.const('followed', call(cxt, cxt.schema));
      cxt.pass(result);
      if (!hooks.tracksEvaluated) return;
      // A copy, since the generated code adds to it.
      const props = cxt.gen.var('props', _`${result}.props === true || {...${result}.props}`);
      // Ajv compares this with a length, where `true` would count as 1.
      const items = cxt.gen.var('items', _`${result}.items === true ? Infinity : ${result}.items || 0`);
      cxt.mergeEvaluated({ props, items } as AjvModule.SchemaCxt, Name);
    },
  });
  return (schema) => ajv.compile(translate(schema, hooks) as AjvModule.AnySchema) as Compiled;
}

function translate(schema: Schema, hooks: Hooks): unknown {
  if (typeof schema === 'boolean') return schema;
  const inner = (value: Json): unknown => (isSchema(value) ? translate(value, hooks) : value);
  const result: Record<string, unknown> = {};
  for (const [keyword, value] of Object.entries(schema)) {
    if (!asserts(keyword) || CONSTRAINT_KEYWORDS.has(keyword) || /^(items|additionalItems|prefixItems)$/.test(keyword))
      continue;
    const kind = KEYWORDS.get(keyword);
    if (keyword === '$ref') result.follows = hooks.follow(resolveRef(hooks.root, value as string));
    else if (kind === 'schema') result[keyword] = inner(value);
    else if (kind === 'list') result[keyword] = (value as Json[]).map(inner);
    else if (kind !== 'map') result[keyword] = value;
    else result[keyword] = Object.fromEntries(Object.entries(mapOf(value)).map(([name, each]) => [name, inner(each)]));
  }
  const { first, rest } = itemsOf(schema);
  if (first.length > 0) result.prefixItems = first.map(inner);
  if (rest !== undefined) result.items = inner(rest);
  if (hooks.tracksEvaluated) Object.assign(result, trackable(schema, hooks));
  // Ajv skips a property of this name.
  const proto = Object.getOwnPropertyDescriptor(result.properties ?? {}, '__proto__');
  if (proto) result.patternProperties = { ...(result.patternProperties as object), '^__proto__$': proto.value };
  const tests = hooks.constraints(schema);
  if (tests.length > 0) result.passes = (value: Json): boolean => tests.every((test) => test(value));
  return result;
}

/** Rewrites keywords into equivalent forms for which Ajv tracks evaluated properties and items correctly. */
function trackable(schema: JsonObject, hooks: Hooks): Record<string, unknown> {
  const follows = (target: Json | undefined): object => ({ follows: hooks.follow((target ?? true) as Schema) });
  // Following `true` starts the count at nothing, where a branch not taken would leave it undefined.
  const result: Record<string, unknown> = '$ref' in schema ? {} : { ...follows(true) };
  for (const keyword of ['allOf', 'anyOf', 'oneOf']) {
    if (keyword in schema) result[keyword] = (schema[keyword] as Json[]).map(follows);
  }
  if (isSchema(schema.if)) {
    result.else = follows(schema.else);
    result.if = { passes: hooks.follow(schema.if) };
    // oxlint-disable-next-line unicorn/no-thenable -- the keyword's name
    result.then = { allOf: [follows(schema.if), follows(schema.then)] };
  }
  if (isSchema(schema.contains) && isSchema(schema.unevaluatedItems)) {
    result.unevaluatedItems = { anyOf: [follows(schema.contains), follows(schema.unevaluatedItems)] };
  }
  return result;
}
