import type { Json } from '../../../core/json.js';
import { nearest } from '../../../core/nearest.js';
import { choicesOf, typesOf } from '../../../schema/keywords.js';
import type { Shape } from '../../../schema/shape.js';
import { show, showAll } from '../../../schema/values.js';
import { convertScalar } from './convert.js';
import {
  type Alternative,
  describeKinds,
  describeType,
  type ObjectType,
  present,
  type ValueType,
} from './value-type.js';

export interface Misfit {
  /** Inside the value. 0 stands for any item of an array. */
  path: (string | number)[];
  problem: string;
  fix?: string | undefined;
  /** It goes wrong only on a run where this step gives nothing. */
  missingStep?: string;
}

/** Types and schemas may both be recursive, so the search is bounded. What it does not reach is checked in the run. */
const MAX_COMPARISONS = 20_000;
const MAX_DEPTH = 16;
const SAMPLES: Record<string, Json> = { string: '', number: 0, boolean: true, array: [], object: {} };

/** Why no value of this type can suit the shape, even after safe conversions. `closed` refuses undeclared fields. */
export function findMisfits(whole: ValueType, wholeShape: Shape, closed: boolean): Misfit[] {
  let comparisons = 0;

  function compare(type: ValueType, shape: Shape, path: Misfit['path'], required: boolean): Misfit[] {
    if (++comparisons > MAX_COMPARISONS || path.length > MAX_DEPTH || type.length === 0) return [];
    const needed = required && !shape.accepts(null);
    const tries = present(type).map((each) => compareOne(each, shape, path));
    if (tries.length === 0) return needed ? [{ path, problem: 'needs a value, and this is always null' }] : [];
    const best = tries.find((found) => found.every(({ missingStep }) => missingStep)) ?? tries[0] ?? [];
    const [missingStep] = type.flatMap((each) => (each.kind === 'null' && needed && each.missingStep) || []);
    if (!missingStep) return best;
    const problem = `needs a value, and gets none when step "${missingStep}" fails or is skipped`;
    return [...best, { path, problem, fix: 'Give a default, as in ${not_null(…, `0`)}.', missingStep }];
  }

  function compareOne(type: Alternative, shape: Shape, path: Misfit['path']): Misfit[] {
    if (type.kind === 'any' || type.kind === 'null') return [];
    if (!mayConvert(type.kind, shape)) {
      const wanted = describeKinds(shape.possible.flatMap((part) => typesOf(part) ?? []));
      return [{ path, problem: `must be ${wanted || 'something else'}, and this is ${describeType([type])}` }];
    }
    if (type.kind === 'array') return compare(type.item(), shape.child(Infinity), [...path, 0], false);
    if (type.kind === 'object') return compareFields(type, shape, path);
    if (!type.values || type.values.some((value) => shape.accepts(convertScalar(value, shape)))) return [];
    const choices = shape.parts.map(choicesOf).find(Boolean);
    return [
      { path, problem: `does not allow ${showAll(type.values)}`, fix: choices && `It takes: ${showAll(choices)}.` },
    ];
  }

  function compareFields(type: ObjectType, shape: Shape, path: Misfit['path']): Misfit[] {
    const meant = new Set<string | undefined>();
    const given = type.names.flatMap((name): Misfit[] => {
      const child = shape.child(name);
      if (child.forbidden || (closed && path.length === 0 && !shape.declares(name))) {
        const [near] = nearest(name, shape.names);
        meant.add(near);
        const fix = near ? `Did you mean ${show(near)}?` : `The fields are: ${showAll([...shape.names])}.`;
        return [{ path: [...path, name], problem: 'is not one of its fields', fix }];
      }
      return compare(type.field(name) ?? [], child, [...path, name], shape.required.has(name));
    });
    const filled = (name: string): boolean => shape.child(name).parts.some((part) => 'default' in part);
    const absent = [...shape.required].filter((name) => !type.field(name) && !meant.has(name) && !filled(name));
    return [...given, ...absent.map((name) => ({ path: [...path, name], problem: 'is required, and is not given' }))];
  }

  return compare(whole, wholeShape, [], true);
}

/** A number or boolean can always become text. Text becomes a number only if it holds one, which a run finds out. */
function mayConvert(kind: string, shape: Shape): boolean {
  const admits = (each: Shape, sample: Json): boolean =>
    each.admitsType(sample) &&
    each.unions.every(({ branches }) => branches.some((branch) => branch.admitsType(sample)));
  const others = { number: ['string'], boolean: ['string'], string: ['number', 'boolean'] }[kind] ?? [];
  return [kind, ...others].some((each) => admits(shape, SAMPLES[each] ?? null));
}
