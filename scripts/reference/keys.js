// Turns a Zod schema into one entry for each key, and an entry into its section of a page.
import * as z from 'zod';
import { code, listed, plain } from './markdown.js';

const UNITS = { ms: 'milliseconds', bytes: 'bytes', mb: 'megabytes', hours: 'hours', days: 'days' };
const SIZES = [
  ['GiB', 1024 ** 3],
  ['MiB', 1024 ** 2],
];
const TIMES = [
  ['hours', 3_600_000],
  ['minutes', 60_000],
  ['seconds', 1000],
];

/** Each key under the schema, parents first, with a path such as `triggers[].cron` or `roles.*.allow`. */
export function keysOf(schema) {
  return keysUnder(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), '');
}

function keysUnder(node, path) {
  if (typeof node !== 'object') return [];
  const own = Object.entries(node.properties ?? {}).flatMap(([name, inner]) => {
    const at = path ? `${path}.${name}` : name;
    return [{ path: at, node: inner, required: node.required?.includes(name) }, ...keysUnder(inner, at)];
  });
  // Where a key has several forms, the last is the full one.
  const full = node.anyOf?.at(-1);
  return [
    ...own,
    ...keysUnder(node.items, `${path}[]`),
    ...keysUnder(node.additionalProperties, `${path}.*`),
    ...keysUnder(full, path),
  ];
}

export const isTopLevel = ({ path }) => !path.includes('.');

export function keySection(key, moreFacts = []) {
  const { path, node, required } = key;
  const facts = [`Type: ${typeOf(node, path)}`, required ? 'Required' : defaultOf(node, path), ...moreFacts];
  return [
    `${isTopLevel(key) ? '##' : '###'} ${code(path)}`,
    plain(node.description),
    facts
      .filter(Boolean)
      .map((fact) => `- ${fact}.`)
      .join('\n'),
  ];
}

const unitOf = (path) => UNITS[/_([a-z]+)$/.exec(path)?.[1]];

function typeOf(node, path = '') {
  const choices = node.enum ?? (node.const === undefined ? undefined : [node.const]);
  if (choices) return listed(choices.map(code), 'or');
  const forms = node.anyOf ?? (Array.isArray(node.type) && node.type.map((type) => ({ type })));
  if (forms) return forms.map((form) => typeOf(form)).join(forms.some(({ items }) => items) ? '; or ' : ', or ');
  switch (node.type) {
    case 'string':
      return `${node.format === 'uri' ? 'a URL' : 'text'}${node.maxLength ? ` of up to ${node.maxLength} characters` : ''}`;
    case 'boolean':
      return '`true` or `false`';
    case 'integer':
    case 'number': {
      const unit = unitOf(path);
      return `a ${node.type === 'integer' ? 'whole ' : ''}number${unit ? ` of ${unit}` : ''}${rangeOf(node)}`;
    }
    case 'array':
      return `a list${lengthOf(node)}${eachOf('item', node.items)}`;
    case 'object':
      return node.properties ? 'a map with the keys below' : `a map${eachOf('value', node.additionalProperties)}`;
    default:
      return 'any value';
  }
}

function eachOf(part, node) {
  const type = typeof node === 'object' ? typeOf(node) : 'any value';
  return type === 'any value' ? '' : `, where each ${part} is ${type}`;
}

function lengthOf({ minItems, maxItems }) {
  if (maxItems) return ` of ${minItems ? `${minItems} to` : 'up to'} ${maxItems} items`;
  return minItems ? ` of ${minItems} or more items` : '';
}

function rangeOf({ minimum, exclusiveMinimum, maximum }) {
  // Zod gives every whole number the bounds of a safe integer.
  const [least, most] = [minimum, maximum].map((end) => (Math.abs(end) < Number.MAX_SAFE_INTEGER ? end : undefined));
  if (least !== undefined) return most === undefined ? `, at least ${least}` : `, from ${least} to ${most}`;
  const ends = [exclusiveMinimum !== undefined && `above ${exclusiveMinimum}`, most !== undefined && `at most ${most}`];
  return ends.some(Boolean) ? `, ${listed(ends.filter(Boolean))}` : '';
}

function defaultOf({ default: value, defaultInWords }, path) {
  if (defaultInWords) return `Default: ${defaultInWords}`;
  if (value === undefined || (typeof value !== 'number' && typeof value !== 'boolean' && isEmpty(value))) return '';
  if (Array.isArray(value)) return `Default: ${listed(value.map(code))}`;
  const scale = { bytes: SIZES, milliseconds: TIMES }[unitOf(path)] ?? [];
  const [unit, size] =
    scale.find(([name, step]) => value % step === 0 && value >= (name.endsWith('s') ? 2 : 1) * step) ?? [];
  return `Default: ${code(value)}${unit ? ` (${value / size} ${unit})` : ''}`;
}

const isEmpty = (value) => Object.keys(value).length === 0;

export function undescribedKeys(keys) {
  return keys.filter(({ node }) => !node.description).map(({ path }) => path);
}
