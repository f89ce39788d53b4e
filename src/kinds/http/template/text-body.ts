import { type Json, type JsonObject, textOf } from '../../../core/json.js';
import type { Evaluator } from '../../../schema/expressions/evaluator.js';
import { parseText, soleHole } from '../../../schema/expressions/expression.js';
import { compileFill } from './fill.js';
import { encode } from './styles.js';
import type { HttpTemplate } from './template.js';

/** Gives undefined where a value is missing. */
export type FillBody = (scope: JsonObject, contentType: string | undefined) => Json | undefined;

/** Where a value stands in the text that the author wrote. */
interface Place {
  inJsonString: boolean;
  inCdata: boolean;
}

type Escape = (text: string, place: Place) => string;

const ESCAPES: [type: RegExp, escape: Escape][] = [
  [/^[^;]*[/+-](nd)?json\s*(;|$)/i, escapeJson],
  [/^[^;]*[/+](xml|html)\s*(;|$)/i, escapeMarkup],
  [/^\s*application\/x-www-form-urlencoded/i, (text) => encode(text)],
];

/** Values within the text of `body` are escaped for its content type, so that none can add a field or an element. */
export function compileBody(body: HttpTemplate['body'], evaluator: Evaluator): FillBody {
  const pieces = body?.kind === 'body' && typeof body.value === 'string' ? parseText(body.value) : undefined;
  if (!pieces || soleHole(pieces)) return compileFill(body?.value ?? null, evaluator);
  let written = '';
  const writers = pieces.map((piece) => {
    if (typeof piece === 'string') {
      written += piece;
      return () => piece;
    }
    const [evaluate, place] = [evaluator.compile(`\${${piece.source}}`), placeAfter(written)];
    return (scope: JsonObject, escape: Escape | undefined) => {
      const value = evaluate(scope);
      if (value === null) return undefined;
      const text = textOf(value);
      return escape ? escape(text, place) : text;
    };
  });
  return (scope, contentType = '') => {
    const escape = ESCAPES.find(([type]) => type.test(contentType))?.[1];
    const texts = writers.map((write) => write(scope, escape));
    return texts.includes(undefined) ? undefined : texts.join('');
  };
}

function placeAfter(written: string): Place {
  const quotes = written.replace(/\\./gs, '').split('"').length - 1;
  return { inJsonString: quotes % 2 === 1, inCdata: written.lastIndexOf('<![CDATA[') > written.lastIndexOf(']]>') };
}

/** Outside a string, text that is one JSON value fills exactly its place, so it stays as it is. */
function escapeJson(text: string, { inJsonString }: Place): string {
  if (inJsonString) return JSON.stringify(text).slice(1, -1);
  try {
    JSON.parse(text);
    // A line break would end a record of NDJSON, and within JSON it is only white space.
    return text.replace(/[\r\n]/g, ' ');
  } catch {
    return JSON.stringify(text);
  }
}

/** CDATA has no escapes, so the value stands between two sections. */
function escapeMarkup(text: string, { inCdata }: Place): string {
  if (inCdata && !/[\]>]/.test(text)) return text;
  const escaped = text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
  return inCdata ? `]]>${escaped}<![CDATA[` : escaped;
}
