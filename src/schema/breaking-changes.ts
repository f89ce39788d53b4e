import type { Json, JsonObject } from '../core/json.js';
import { cached } from '../core/maps.js';
import { defaultOf } from './defaults.js';
import { refusesUndeclared } from './input.js';
import { choicesOf, everySchema, itemsOf, type Schema, typesOf } from './keywords.js';
import { Shape } from './shape.js';
import { canonical, show, showAll, TYPE_TESTS } from './values.js';

export interface Contract {
  input_schema: JsonObject;
  output_schema?: JsonObject | undefined;
}

/** A way in which `wide` refuses something that `narrow` allows, worded for an input and for an output. */
interface Gap {
  path: string;
  input: string;
  output: string;
}

interface Comparison {
  side: 'input' | 'output';
  known: Map<Shape, Map<Shape, Gap[]>>;
  stepsLeft: number;
}

const MAX_GAPS = 50;
/** Each bound, with its exclusive form, the type that it applies to, and the sign of "tighter". */
const BOUNDS = [
  ['minimum', 'exclusiveMinimum', 'number', 1],
  ['maximum', 'exclusiveMaximum', 'number', -1],
  ['minLength', '', 'string', 1],
  ['maxLength', '', 'string', -1],
  ['minItems', '', 'array', 1],
  ['maxItems', '', 'array', -1],
  ['minProperties', '', 'object', 1],
  ['maxProperties', '', 'object', -1],
] as const;
/** Rules that are compared as text: any change to one counts. */
const OPAQUE =
  'pattern format multipleOf uniqueItems not if then else contains minContains maxContains propertyNames patternProperties dependentRequired dependentSchemas dependencies unevaluatedItems'.split(
    ' ',
  );
/** A key that no schema declares. It stands for all undeclared keys. */
const OTHER_KEY = '\0';

/** What callers of `before` would notice: inputs may only loosen, and outputs may only tighten or gain fields. */
export function findBreakingChanges(before: Contract, after: Contract): string[] {
  const [oldInput, newInput] = [Shape.of(before.input_schema), Shape.of(after.input_schema)];
  const inputGaps = [...findGaps('input', oldInput, newInput), ...closedRootGaps(oldInput, newInput)];
  const outputGaps = findGaps('output', Shape.of(after.output_schema ?? true), Shape.of(before.output_schema ?? true));
  const word = (side: 'input' | 'output', found: Gap): string =>
    `The ${side}${found.path && ` field ${found.path.replace(/^\./, '')}`} ${found[side]}.`;
  return [
    ...new Set([...inputGaps.map((each) => word('input', each)), ...outputGaps.map((each) => word('output', each))]),
  ];
}

function findGaps(side: Comparison['side'], narrow: Shape, wide: Shape): Gap[] {
  const text = ({ validator: { root } }: Shape): string => canonical(everySchema(root, root));
  if (text(narrow) === text(wide)) return [];
  try {
    return compare({ side, known: new Map(), stepsLeft: 100_000 }, narrow, wide);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    const message = 'has changed, and is too intricate to compare';
    return [gap(message, message)];
  }
}

function closedRootGaps(before: Shape, after: Shape): Gap[] {
  if (!refusesUndeclared(after)) return [];
  const removed = [...before.names]
    .filter((name) => !after.declares(name))
    .map((name) => gap('was removed', '', `.${name}`));
  return refusesUndeclared(before) ? removed : [...removed, gap('no longer takes undeclared fields', '')];
}

function compare(comparison: Comparison, narrow: Shape, wide: Shape): Gap[] {
  if (--comparison.stepsLeft < 0) throw new RangeError('The comparison is too long.');
  const known = cached(comparison.known, narrow, () => new Map<Shape, Gap[]>());
  return cached(known, wide, () => {
    // Mark the pair as seen first, so that comparing recursive schemas ends.
    known.set(wide, []);
    return compareForms(comparison, narrow, wide).slice(0, MAX_GAPS);
  });
}

function compareForms(comparison: Comparison, narrow: Shape, wide: Shape): Gap[] {
  if (narrow.forbidden || (wide.parts.length === 0 && !wide.forbidden)) return [];
  if (wide.forbidden) return [gap('was removed', 'is new where none was allowed')];
  const choices = narrow.parts.map(choicesOf).find(Boolean);
  if (choices) {
    const lost = choices.filter((choice) => narrow.accepts(choice) && !wide.accepts(choice));
    return lost.length > 0 ? [gap(`no longer accepts ${showAll(lost)}`, `may now be ${showAll(lost)}`)] : [];
  }
  const narrowForms = formsOf(narrow);
  if (narrowForms) return narrowForms.flatMap((form) => compare(comparison, form, wide));
  const wideForms = formsOf(wide);
  if (!wideForms) return compareParts(comparison, narrow, wide);
  // Prefer a change inside a matching branch: it is more useful than a type mismatch with another branch.
  const distance = (gaps: Gap[]): number => gaps.length + (gaps.some(({ path }) => !path) ? MAX_GAPS : 0);
  return wideForms.map((form) => compare(comparison, narrow, form)).sort((a, b) => distance(a) - distance(b))[0] ?? [];
}

/** The shape once for each branch of its first union, or for each of its types. */
function formsOf(shape: Shape): Shape[] | undefined {
  const owner = shape.parts.find((part) => part.anyOf ?? part.oneOf ?? Array.isArray(part.type));
  if (!owner) return undefined;
  const keyword = ['anyOf', 'oneOf', 'type'].find((each) => Array.isArray(owner[each])) as string;
  const rest = shape.parts.map((part) => {
    const dropped = ['$ref', 'allOf', ...(part === owner ? [keyword] : [])];
    return Object.fromEntries(Object.entries(part).filter(([key]) => !dropped.includes(key)));
  });
  return (owner[keyword] as Json[]).map((form) =>
    shape.shapeOf([...rest, keyword === 'type' ? { type: form } : (form as Schema)]),
  );
}

function compareParts(comparison: Comparison, narrow: Shape, wide: Shape): Gap[] {
  const types = allowedTypes(narrow);
  const lost = types.filter((type) => !allowedTypes(wide).includes(type));
  if (lost.length > 0) {
    const names = lost.filter((type) => type !== 'integer' || !lost.includes('number')).join(', ');
    return [gap(`no longer accepts the type ${names}`, `may now be of the type ${names}`)];
  }
  const gaps = ruleGaps(narrow, wide, types);
  const inside = (step: string, key: string | number): void => {
    const inner = compare(comparison, narrow.child(key), wide.child(key));
    gaps.push(...inner.map((each) => ({ ...each, path: step + each.path })));
  };
  if (types.includes('array')) {
    const tuple = Math.max(0, ...[...narrow.parts, ...wide.parts].map((part) => itemsOf(part).first.length));
    for (let index = 0; index <= tuple; index++) inside(index < tuple ? `[${index}]` : '[]', index);
  }
  if (!types.includes('object')) return gaps;
  const isInput = comparison.side === 'input';
  for (const name of new Set([...narrow.names, ...wide.names])) {
    const filled = isInput && defaultOf(wide.child(name)) !== undefined;
    if (!isInput && wide.names.has(name) && !narrow.names.has(name)) gaps.push(gap('', 'was removed', `.${name}`));
    else if (wide.required.has(name) && !narrow.required.has(name) && !filled) {
      gaps.push(gap('is now required', 'may now be absent', `.${name}`));
    }
    if (narrow.names.has(name) && (isInput || wide.names.has(name))) inside(`.${name}`, name);
  }
  if (!wide.child(OTHER_KEY).forbidden) inside('.*', OTHER_KEY);
  else if (
    isInput &&
    !narrow.child(OTHER_KEY).forbidden &&
    !(narrow.parts.includes(narrow.validator.root as JsonObject) && refusesUndeclared(narrow))
  ) {
    gaps.push(gap('no longer takes undeclared fields', ''));
  }
  return gaps;
}

function ruleGaps(narrow: Shape, wide: Shape, types: string[]): Gap[] {
  const gaps: Gap[] = [];
  const choices = wide.parts.map(choicesOf).find(Boolean);
  if (choices) gaps.push(gap(`now accepts only ${showAll(choices)}`, `is no longer limited to ${showAll(choices)}`));
  const rule = (text: string): number => gaps.push(gap(`must now meet ${text}`, `no longer promises ${text}`));
  for (const part of wide.parts) {
    for (const [inclusive, exclusive, type, sign] of BOUNDS) {
      if (!types.includes(type) && !(type === 'number' && types.includes('integer'))) continue;
      for (const keyword of [inclusive, exclusive]) {
        const bound = part[keyword];
        if (typeof bound !== 'number' || (bound === 0 && type !== 'number' && sign === 1)) continue;
        const beyond = (own: Json | undefined, orEqual: boolean): boolean =>
          typeof own === 'number' && (own === bound ? orEqual : (own - bound) * sign > 0);
        const met = narrow.parts.some(
          (own) => beyond(own[inclusive], keyword === inclusive) || beyond(own[exclusive], true),
        );
        if (!met) rule(`${keyword} ${bound}`);
      }
    }
    for (const keyword of OPAQUE) {
      const value = part[keyword];
      if (value === undefined || (keyword === 'uniqueItems' && !value)) continue;
      if (keyword === 'pattern' && !types.includes('string')) continue;
      const met = narrow.parts.some(({ [keyword]: own }) =>
        keyword === 'multipleOf'
          ? Number.isInteger(Number(own) / Number(value))
          : canonical(own ?? null) === canonical(value),
      );
      if (!met) rule(typeof value === 'object' ? `its ${keyword} rule` : `${keyword} ${show(value)}`);
    }
  }
  return gaps;
}

function allowedTypes({ parts }: Shape): string[] {
  const allows = (types: string[] | undefined, type: string): boolean =>
    !types || types.includes(type) || (type === 'integer' && types.includes('number'));
  return Object.keys(TYPE_TESTS).filter((type) => parts.every((part) => allows(typesOf(part), type)));
}

function gap(input: string, output: string, path = ''): Gap {
  return { path, input, output };
}
