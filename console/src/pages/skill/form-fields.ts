import type { Json, JsonObject } from '../../../../src/core/json.js';
import { parseJson } from '../../parse-json.js';

const MAX_DEPTH = 3;
/** References let a short schema unfold into millions. Past this, an object is typed as JSON. */
const MAX_NESTED_FIELDS = 300;

/** One property of a schema, as a form asks for it. Whatever has no plainer control is typed as JSON. */
export interface FormField {
  path: string[];
  key: string;
  control: 'text' | 'number' | 'choice' | 'file' | 'group' | 'json';
  type: string;
  required: boolean;
  description: string | undefined;
  default: Json | undefined;
  choices: Json[];
  children: FormField[];
}

/** What is typed, by the field's key. All but text and files hold JSON. */
export type Drafts = Readonly<Record<string, string>>;

export function fieldsOf(root: JsonObject): FormField[] {
  return unfold(root, resolve(root, root), [], { left: MAX_NESTED_FIELDS });
}

/** An empty field is left out, but for required text. The server checks the rest, so the form shows its real errors. */
export function toInput(fields: FormField[], drafts: Drafts): JsonObject {
  return Object.fromEntries(
    fields.flatMap((field): [string, Json][] => {
      const name = field.path.at(-1) as string;
      if (field.control === 'group')
        return field.required || isFilled(field, drafts) ? [[name, toInput(field.children, drafts)]] : [];
      const draft = drafts[field.key] ?? '';
      if (holdsText(field)) return draft !== '' || (field.required && field.control === 'text') ? [[name, draft]] : [];
      return draft.trim() === '' ? [] : [[name, parseJson(draft, field.path.join('.'))]];
    }),
  );
}

/** Gives nothing where the form could not hold this input exactly. */
export function toDrafts(fields: FormField[], input: Json): Drafts | undefined {
  const drafts = Object.fromEntries(entriesOf(fields, input));
  return canonical(toInput(fields, drafts)) === canonical(input) ? drafts : undefined;
}

function unfold(root: JsonObject, schema: JsonObject, parent: string[], budget: { left: number }): FormField[] {
  const required = Array.isArray(schema.required) ? schema.required : [];
  return Object.entries(objectOf(schema.properties)).map(([name, given]) => {
    const property = resolve(root, objectOf(given));
    const path = [...parent, name];
    const type = [property.type]
      .flat()
      .filter((one): one is string => typeof one === 'string' && one !== 'null')
      .join(' | ');
    const choices = Array.isArray(property.enum) ? property.enum : type === 'boolean' ? [true, false] : [];
    const unfolds =
      path.length < MAX_DEPTH &&
      budget.left > 0 &&
      (budget.left -= Object.keys(objectOf(property.properties)).length) >= 0;
    const children = unfolds ? unfold(root, property, path, budget) : [];
    return {
      path,
      key: JSON.stringify(path),
      control: choices.length > 0 ? 'choice' : children.length > 0 ? 'group' : controlOf(type, property.format),
      type,
      required: required.includes(name),
      description: typeof property.description === 'string' ? property.description : undefined,
      default: property.default,
      choices,
      children,
    };
  });
}

function entriesOf(fields: FormField[], input: Json): [string, string][] {
  const given = new Map(Object.entries(objectOf(input)));
  return fields.flatMap((field): [string, string][] => {
    const value = given.get(field.path.at(-1) as string);
    if (value === undefined) return [];
    if (field.control === 'group') return entriesOf(field.children, value);
    if (holdsText(field)) return typeof value === 'string' ? [[field.key, value]] : [];
    const text = JSON.stringify(value);
    return field.control !== 'choice' || field.choices.some((choice) => JSON.stringify(choice) === text)
      ? [[field.key, text]]
      : [];
  });
}

function holdsText({ control }: FormField): boolean {
  return control === 'text' || control === 'file';
}

function isFilled({ key, children }: FormField, drafts: Drafts): boolean {
  return Boolean(drafts[key]) || children.some((child) => isFilled(child, drafts));
}

function controlOf(type: string, format: Json | undefined): FormField['control'] {
  if (type === 'string') return format === 'file' ? 'file' : 'text';
  return type === 'number' || type === 'integer' ? 'number' : 'json';
}

/** Follows one reference within the schema. */
function resolve(root: JsonObject, schema: JsonObject): JsonObject {
  const { $ref } = schema;
  if (typeof $ref !== 'string' || !$ref.startsWith('#/')) return schema;
  const target = $ref
    .split('/')
    .slice(1)
    .reduce((node, name) => objectOf(node[name]), root);
  return { ...target, ...schema };
}

function objectOf(value: Json | undefined): JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? value : {};
}

function canonical(value: Json): string {
  return JSON.stringify(value, (_key, part: Json) =>
    objectOf(part) === part ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}
