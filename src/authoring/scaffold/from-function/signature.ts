import type { Spec } from 'comment-parser';
import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { listOf } from '../../../schema/keywords.js';
import type { FoundFunction } from './find-functions.js';
import { expressionIn, keyOf, literalIn, literalOf } from './literal.js';
import { addField, annotated, fieldOf, type TypeNode, type TypeReader } from './type-schema.js';

export interface Signature {
  input: JsonObject;
  output: JsonObject;
  /** The source of each argument, in terms of `input` and `context`. */
  args: string[];
  /** The input that stands for a call with these arguments. */
  inputOf(values: Json[]): JsonObject | undefined;
}

type Parameter = FoundFunction['node']['params'][number];

/** Each parameter becomes a field of the input, but a lone object is the input itself. */
export function signatureOf({ node, doc }: FoundFunction, types: TypeReader): Signature {
  const tags = (...names: string[]): Spec[] => doc?.tags.filter(({ tag }) => names.includes(tag)) ?? [];
  const documented = types.ofTags(tags('param', 'arg', 'argument'));
  const documentedNames = Object.keys(documented.properties ?? {});
  const params = node.params.filter((param) => keyOf(param) !== 'this');
  const takesContext = params.length === 2 && ['context', 'ctx'].includes(keyOf(params[1] ?? node) ?? '');
  const input: JsonObject = { type: 'object', properties: {} };
  const fields = (takesContext ? params.slice(0, 1) : params).map((param, at) => {
    const target =
      param.type === 'AssignmentPattern' ? param.left : param.type === 'RestElement' ? param.argument : param;
    const name = keyOf(target) ?? documentedNames[at] ?? `argument${at + 1}`;
    const rest = param.type === 'RestElement';
    const described = fieldOf(documented, name);
    const fallback = param.type === 'AssignmentPattern' ? literalOf(param.right) : undefined;
    const schema = annotated({ ...types.ofNode(annotationOf(rest ? param : target)), ...described }, '', fallback);
    if (rest) schema.type = 'array';
    if (target.type === 'ObjectPattern') addDestructured(schema, target);
    const optional = param !== target || ('optional' in param && param.optional === true);
    addField(input, name, schema, !optional && (!described || listOf<string>(documented.required).includes(name)));
    return { name, rest, schema };
  });

  const [returns] = tags('returns', 'return');
  const returned = returns?.type
    ? types.ofText(returns.type)
    : types.ofNode(annotationOf({ typeAnnotation: node.returnType }));
  const output = annotated(returned, returns ? `${returns.name} ${returns.description}` : '', undefined);
  const context = takesContext ? ['context'] : [];
  const [lone] = fields;
  if (lone && fields.length === 1 && lone.schema.type === 'object' && lone.schema.properties) {
    const { default: _, ...whole } = lone.schema;
    const inputOf = ([value = {}]: Json[]): JsonObject | undefined => (isObject(value) ? value : undefined);
    return { input: whole, output, args: ['input', ...context], inputOf };
  }
  return {
    input,
    output,
    args: [...fields.map(({ name, rest }) => (rest ? `...(input.${name} ?? [])` : `input.${name}`)), ...context],
    inputOf: (values) =>
      Object.fromEntries(
        fields
          .slice(0, values.length)
          .map(({ name, rest }, at) => [name, rest ? values.slice(at) : (values[at] ?? null)]),
      ),
  };
}

/** Reads calls with literal arguments, each with the result that a comment beside or below it gives. */
export function examplesOf({ name, doc }: FoundFunction, signature: Signature): JsonObject[] {
  const start = new RegExp(`(?<![\\w$])${name === 'default' ? '[\\w$]+' : name.replaceAll('$', '\\$')}\\(`, 'g');
  return (doc?.tags ?? [])
    .filter(({ tag }) => tag === 'example')
    .flatMap(({ source }) => {
      const text = source.map(({ tokens: t }) => t.type + t.postType + t.name + t.postName + t.description).join('\n');
      return Array.from(text.slice(0, 4000).matchAll(start)).flatMap(({ index }) => exampleAt(text, index, signature));
    });
}

function exampleAt(text: string, index: number, signature: Signature): JsonObject[] {
  for (let end = text.indexOf(')', index) + 1; end > 0 && end < index + 2000; end = text.indexOf(')', end) + 1) {
    const call = expressionIn(text.slice(index, end));
    if (call?.type !== 'CallExpression') continue;
    const values = call.arguments.map(literalOf);
    const input = values.includes(undefined) ? undefined : signature.inputOf(values as Json[]);
    if (!input) return [];
    // "// returns 2" on a line of its own is about the call below it.
    const above = /(?:^|\n) *\/\/ *returns +(.+)\n[^\n]*$/i.exec(text.slice(0, index))?.[1];
    const beside = /^[); ]*(?:\/\/ *(?:=>|->|→|returns)?|\n\s*(?:\/\/ *)?(?:=>|->|→))(.+)/i.exec(text.slice(end))?.[1];
    const output = literalIn((beside ?? above ?? '').replace(/;\s*$/, ''));
    return [{ input, ...(output !== undefined && { output }) }];
  }
  return [];
}

function annotationOf(node: object): TypeNode | undefined {
  return (node as { typeAnnotation?: { typeAnnotation?: TypeNode } | null }).typeAnnotation?.typeAnnotation;
}

function addDestructured(schema: JsonObject, pattern: Extract<Parameter, { type: 'ObjectPattern' }>): void {
  for (const field of pattern.properties) {
    if (field.type === 'RestElement') schema.additionalProperties ??= true;
    const name = field.type === 'ObjectProperty' && !field.computed && keyOf(field.key);
    if (!name) continue;
    const known = fieldOf(schema, name);
    if (field.value.type === 'AssignmentPattern') {
      addField(schema, name, annotated(known ?? {}, '', literalOf(field.value.right)), false);
    } else if (!known) addField(schema, name, {}, false);
  }
}
