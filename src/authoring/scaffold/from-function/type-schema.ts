import { type Block, parse as parseComments, type Spec } from 'comment-parser';
import type { Json, JsonObject } from '../../../core/json.js';
import { listOf, mapOf } from '../../../schema/keywords.js';
import { parse as parseSource } from '../../../vendor/babel.js';
import { keyOf, literalIn, literalOf, type Statement } from './literal.js';

export type TypeNode = Extract<Statement, { type: 'TSTypeAliasDeclaration' }>['typeAnnotation'];
type Members = Extract<TypeNode, { type: 'TSTypeLiteral' }>['members'];

const SIMPLE = new Map(
  ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'].map((type) => [type, type]),
);
SIMPLE.set('int', 'integer').set('bool', 'boolean').set('float', 'number');
/** Types that name each other can double at every level. */
const MAX_EXPANSIONS = 500;

/** Turns the JSDoc and TypeScript types of one file into JSON Schema. What it cannot follow accepts any value. */
export class TypeReader {
  /** The types that it could not follow. */
  readonly unknown = new Set<string>();
  readonly #named = new Map<string, () => JsonObject>();
  readonly #open = new Set<string>();
  #expansions = 0;

  constructor(statements: Statement[], blocks: Block[]) {
    for (const statement of statements) {
      const node = statement.type === 'ExportNamedDeclaration' ? statement.declaration : statement;
      if (node?.type === 'TSTypeAliasDeclaration')
        this.#named.set(node.id.name, () => this.ofNode(node.typeAnnotation));
      if (node?.type === 'TSInterfaceDeclaration' && !node.extends?.length) {
        this.#named.set(node.id.name, () => this.#ofMembers(node.body.body));
      }
    }
    for (const { tags } of blocks) {
      const typedef = tags.find(({ tag }) => tag === 'typedef');
      const fields = tags.filter(({ tag }) => tag === 'property' || tag === 'prop');
      if (!typedef) continue;
      this.#named.set(typedef.name, () => (fields.length > 0 ? this.ofTags(fields) : this.ofText(typedef.type)));
    }
  }

  /** An object with a field for each tag. Names such as `user.name` and `rows[].id` nest. */
  ofTags(tags: Spec[]): JsonObject {
    const root: JsonObject = { type: 'object', properties: {} };
    for (const tag of tags) {
      const steps = tag.name.split('.');
      const name = steps.pop() ?? '';
      let parent = root;
      for (const step of steps) {
        const key = step.replace(/\[\]$/, '');
        if (!fieldOf(parent, key)) addField(parent, key, {}, false);
        parent = fieldOf(parent, key) ?? {};
        if (key !== step)
          parent = Object.assign(parent, { type: 'array', items: parent.items ?? {} }).items as JsonObject;
      }
      const fallback = tag.default === undefined ? undefined : (literalIn(tag.default) ?? bareWord(tag));
      const schema = annotated(this.ofText(tag.type), tag.description, fallback);
      addField(parent, name, schema, !tag.optional && !tag.type.endsWith('='));
    }
    return root;
  }

  ofText(written: string): JsonObject {
    if (written.trim() === '') return {};
    // The older JSDoc notations, as TypeScript writes them.
    const text = written
      .replace(/^\.\.\.(.*)$/, 'Array<$1>')
      .replace(/^\?(.+)$/, '($1) | null')
      .replace(/^!|=$/g, '')
      .replace(/\.</g, '<')
      .replace(/(^|[<,|\s])[*?](?=$|[>,|[\s])/g, '$1any');
    try {
      const [alias] = parseSource(`type T = ${text}`, { plugins: ['typescript'] }).program.body;
      if (alias?.type === 'TSTypeAliasDeclaration') return this.ofNode(alias.typeAnnotation);
    } catch {
      this.unknown.add(written);
    }
    return {};
  }

  ofNode(node: TypeNode | undefined): JsonObject {
    if (!node) return {};
    switch (node.type) {
      case 'TSAnyKeyword':
      case 'TSUnknownKeyword':
      case 'TSVoidKeyword':
      case 'TSUndefinedKeyword':
        return {};
      case 'TSParenthesizedType':
        return this.ofNode(node.typeAnnotation);
      case 'TSTypeOperator':
        return node.operator === 'readonly' ? this.ofNode(node.typeAnnotation) : {};
      case 'TSLiteralType':
        return { enum: [literalOf(node.literal) ?? null] };
      case 'TSArrayType':
        return { type: 'array', items: this.ofNode(node.elementType) };
      case 'TSTupleType':
        return { type: 'array' };
      case 'TSTypeLiteral':
        return this.#ofMembers(node.members);
      case 'TSUnionType':
        // An undefined result reaches the caller as null.
        return unionOf(
          node.types.map((part) => (/Undefined|Void/.test(part.type) ? { type: 'null' } : this.ofNode(part))),
        );
      case 'TSTypeReference':
        return this.#ofName(keyOf(node.typeName) ?? 'a qualified name', node.typeParameters?.params ?? []);
      default:
        return this.#ofName(node.type.replace(/^TS|Keyword$/g, ''), []);
    }
  }

  #ofName(name: string, [first, second]: TypeNode[]): JsonObject {
    const named = this.#named.get(name);
    if (named && !this.#open.has(name) && ++this.#expansions <= MAX_EXPANSIONS) {
      this.#open.add(name);
      const schema = named();
      this.#open.delete(name);
      return schema;
    }
    if (first && ['Promise', 'Readonly'].includes(name)) return this.ofNode(first);
    if (first && ['Array', 'ReadonlyArray'].includes(name)) return { type: 'array', items: this.ofNode(first) };
    if (second && ['Record', 'Object'].includes(name))
      return { type: 'object', additionalProperties: this.ofNode(second) };
    const type = SIMPLE.get(name.toLowerCase());
    if (!type) this.unknown.add(name);
    return type ? { type } : {};
  }

  #ofMembers(members: Members): JsonObject {
    const schema: JsonObject = { type: 'object' };
    for (const member of members) {
      const type = this.ofNode(member.typeAnnotation?.typeAnnotation);
      if (member.type === 'TSIndexSignature') schema.additionalProperties = type;
      if (member.type !== 'TSPropertySignature') continue;
      const description = docOf(member)?.description ?? '';
      addField(schema, keyOf(member.key) ?? '', annotated(type, description, undefined), !member.optional);
    }
    return schema;
  }
}

export function docOf(node: { leadingComments?: { value: string }[] | null }): Block | undefined {
  const comment = node.leadingComments?.findLast(({ value }) => value.startsWith('*'));
  return comment && parseComments(`/*${comment.value}*/`)[0];
}

export function annotated(schema: JsonObject, text: string, fallback: Json | undefined): JsonObject {
  const description = text.replace(/^\s*-\s+/, '').trim();
  return { ...schema, ...(description && { description }), ...(fallback !== undefined && { default: fallback }) };
}

export function fieldOf(parent: JsonObject, name: string): JsonObject | undefined {
  const fields = mapOf<JsonObject>(parent.properties);
  return Object.hasOwn(fields, name) ? fields[name] : undefined;
}

export function addField(parent: JsonObject, name: string, schema: JsonObject, required: boolean): void {
  parent.type ??= 'object';
  parent.properties = { ...mapOf(parent.properties), [name]: schema };
  const names = [...listOf<string>(parent.required).filter((other) => other !== name), ...(required ? [name] : [])];
  if (names.length > 0) parent.required = names;
  else delete parent.required;
}

/** As in `[unit=celsius]`. */
function bareWord({ type, default: text }: Spec): string | undefined {
  return /^string$/i.test(type) && /^[\w-]+$/.test(text ?? '') ? text : undefined;
}

function unionOf(parts: JsonObject[]): JsonObject {
  const allOnly = (keyword: string): boolean => parts.every((part) => Object.keys(part).join() === keyword);
  if (parts.some((part) => Object.keys(part).length === 0)) return {};
  if (allOnly('enum')) return { enum: parts.flatMap((part) => part.enum ?? []) };
  if (allOnly('type')) return { type: [...new Set(parts.flatMap((part) => part.type ?? []))] };
  return { anyOf: parts };
}
