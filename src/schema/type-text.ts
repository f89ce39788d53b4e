import { isObject, type JsonObject } from '../core/json.js';
import { choicesOf, itemsOf, listOf, mapOf, resolveRef, type Schema, typesOf } from './keywords.js';

/** Writes schemas as TypeScript. Each target of a `$ref` becomes a named type, so that recursion ends. */
export class TypeWriter {
  readonly declarations: string[] = [];
  readonly #taken: Set<string>;
  readonly #names = new Map<Schema, string>();

  constructor(reserved: string[]) {
    this.#taken = new Set(reserved);
  }

  /** With `filled`, a field that has a default is always there, as it is by the time that code gets its input. */
  textOf(schema: Schema, root: Schema, filled: boolean, indent = ''): string {
    if (typeof schema === 'boolean') return schema ? 'unknown' : 'never';
    const inner = (part: Schema, deeper = indent): string => this.textOf(part, root, filled, deeper);
    const choices = choicesOf(schema);
    if (choices) return union(choices.map((choice) => JSON.stringify(choice)));
    const types =
      typesOf(schema) ?? (schema.properties || schema.required ? ['object'] : schema.items ? ['array'] : []);
    const own = types.map((type) => {
      if (type === 'object') return objectText(schema, root, filled, indent, inner);
      if (type === 'array') return arrayText(schema, inner);
      return type === 'integer' ? 'number' : type;
    });
    const parts = [
      ...(typeof schema.$ref === 'string' ? [this.#nameOf(schema.$ref, root, filled)] : []),
      ...(own.length > 0 ? [union(own)] : []),
      ...listOf(schema.allOf).map((part) => inner(part)),
      // A default inside one alternative is not sure to be filled.
      ...[schema.anyOf, schema.oneOf].flatMap((list) =>
        list ? [union(listOf(list).map((part) => this.textOf(part, root, false, indent)))] : [],
      ),
    ];
    return parts.length > 1 ? parts.map((part) => `(${part})`).join(' & ') : (parts[0] ?? 'unknown');
  }

  #nameOf(ref: string, root: Schema, filled: boolean): string {
    const target = resolveRef(root, ref);
    const known = this.#names.get(target);
    if (known) return known;
    const words = (ref.split('/').at(-1) ?? '').match(/[A-Za-z][A-Za-z0-9]*/g) ?? ['root'];
    const stem = words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('');
    let name = stem;
    for (let count = 2; this.#taken.has(name); count++) name = `${stem}${count}`;
    this.#taken.add(name);
    this.#names.set(target, name);
    this.declarations.push(`export type ${name} = ${this.textOf(target, root, filled)};`);
    return name;
  }
}

export function fieldText(name: string, schema: Schema, optional: boolean, type: string, indent: string): string {
  const key = /^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name);
  const description = isObject(schema) && typeof schema.description === 'string' ? schema.description : '';
  const comment = description.replace(/\s+/g, ' ').trim().replaceAll('*/', '*\\/');
  return `${comment && `${indent}/** ${comment} */\n`}${indent}${key}${optional ? '?' : ''}: ${type};\n`;
}

export function hasDefault(schema: Schema, root: Schema): boolean {
  if (typeof schema === 'boolean') return false;
  // A null default is a habit of generated schemas, and is filled only where null is valid.
  if ('default' in schema) return schema.default !== null;
  return typeof schema.$ref === 'string' && hasDefault(resolveRef(root, schema.$ref), root);
}

type Inner = (part: Schema, indent?: string) => string;

function objectText(schema: JsonObject, root: Schema, filled: boolean, indent: string, inner: Inner): string {
  const deeper = `${indent}  `;
  const required = listOf<string>(schema.required);
  const fields = new Map([
    ...required.map((name) => [name, true] as const),
    ...Object.entries(mapOf(schema.properties)),
  ]);
  const lines = Array.from(fields, ([name, field]) => {
    const optional = !required.includes(name) && !(filled && hasDefault(field, root));
    return fieldText(name, field, optional, inner(field, deeper), deeper);
  });
  const others = (schema.patternProperties ? true : schema.additionalProperties) as Schema | undefined;
  if (others ?? fields.size === 0) {
    // TypeScript holds the named fields to the index signature too.
    lines.push(`${deeper}[key: string]: ${fields.size > 0 ? 'unknown' : inner(others ?? true, deeper)};\n`);
  }
  return lines.length > 0 ? `{\n${lines.join('')}${indent}}` : '{ [key: string]: never }';
}

function arrayText(schema: JsonObject, inner: Inner): string {
  const { first, rest = true } = itemsOf(schema);
  const list = `Array<${inner(rest)}>`;
  if (first.length === 0) return list;
  const least = Number(schema.minItems ?? 0);
  const items = first.map((item, at) => (at < least ? inner(item) : `(${inner(item)})?`));
  return `[${[...items, ...(rest === false ? [] : [`...${list}`])].join(', ')}]`;
}

function union(parts: string[]): string {
  return [...new Set(parts)].join(' | ') || 'never';
}
