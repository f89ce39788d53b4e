import type { Json, JsonObject } from '../../../core/json.js';
import type { Evaluator } from '../../../schema/expressions/evaluator.js';
import { parseText, soleHole } from '../../../schema/expressions/expression.js';
import { follow } from '../../../schema/expressions/paths.js';
import { isContainer } from '../../../schema/values.js';
import { MARKED, type MarkedScope } from './digits.js';

/** Gives undefined for a value that is missing, as against a null that was given. */
export type Fill = (scope: MarkedScope) => Json | undefined;

/** A workflow's template would turn a missing field into null, which in an update erases it. */
export function compileFill(written: Json, evaluator: Evaluator): Fill {
  if (Array.isArray(written)) {
    const items = written.map((item) => compileFill(item, evaluator));
    return (scope) => items.map((item) => item(scope)).filter((item) => item !== undefined);
  }
  if (isContainer(written)) {
    const fields = Object.entries(written).map(([key, value]) => [key, compileFill(value, evaluator)] as const);
    return (scope) => {
      const given = fields.map(([key, field]) => [key, field(scope)]).filter(([, value]) => value !== undefined);
      return given.length === 0 && fields.length > 0 ? undefined : (Object.fromEntries(given) as JsonObject);
    };
  }
  if (typeof written !== 'string') return () => written;
  const template = evaluator.compile(written);
  const sole = soleHole(parseText(written));
  return (scope) => {
    const marked = sole && scope[MARKED] && (follow(sole.expression, scope[MARKED]) as Json | undefined);
    return marked ?? template(scope) ?? (sole && follow(sole.expression, scope) === null ? null : undefined);
  };
}
