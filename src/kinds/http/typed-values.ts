import type { KeyPath } from '../../config/yaml/finding.js';
import { isObject, type Json } from '../../core/json.js';
import { mapChildren, typedChild, withTypedText } from '../../core/typed-text.js';
import { asTyped, isLongInteger } from '../../schema/as-typed.js';
import { Shape } from '../../schema/shape.js';
import { isContainer } from '../../schema/values.js';
import type { Report } from './check-http.js';

/** A body with its scalars as they were typed, wherever they are sent as text. `typed` is from `YamlFile.typedAt`. */
export function typedBody(kind: string, value: Json, typed: Json, report: Report): Json {
  if (typed === null) return value;
  if (kind === 'form') return withTypedText(value, typed);
  if (kind !== 'multipart' || !isContainer(value)) return typedJson(value, typed, [kind], report);
  return mapChildren(value, (part, name) => {
    const own = typedChild(typed, name);
    return [part].flat().some(isObject) ? typedJson(part, own, [kind, name], report) : withTypedText(part, own);
  });
}

/** No schema says whether a scalar in JSON is text, so the author must where it could be either. */
export function typedJson(value: Json, typed: Json, path: KeyPath, report: Report): Json {
  if (typed === null) return value;
  if (isContainer(value)) {
    return mapChildren(value, (inner, key) => typedJson(inner, typedChild(typed, key), [...path, key], report));
  }
  if (typeof typed !== 'string' || typeof value !== 'number') return value;
  if (isLongInteger(typed)) report(path, `${typed} would lose digits as a number.`, 'Put it in quotes.');
  else if (/\.\d*[1-9]0+$|^\d+e\d{2,}$/i.test(typed)) {
    report(
      path,
      `${typed} is sent as the number ${value}.`,
      `Put it in quotes if it is text, or write ${value}.`,
      'warning',
    );
  }
  return asTyped(value, typed, Shape.of(true));
}
