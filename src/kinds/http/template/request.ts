import { SkillError } from '../../../core/errors.js';
import { type Json, type JsonObject, textOf } from '../../../core/json.js';
import type { Evaluator } from '../../../schema/expressions/evaluator.js';
import { show } from '../../../schema/values.js';
import { compileFill, type Fill } from './fill.js';
import { encode, escapeCharacter, RESERVED_IN_PATH, restore, writePairs, writeText } from './styles.js';
import type { HttpTemplate, Parameter } from './template.js';
import { parseBase } from './url.js';

export interface RequestHead {
  method: string;
  url: URL;
  /** By lowercase name. */
  headers: Map<string, string>;
}

export interface Scope extends JsonObject {
  input: Json;
  config: JsonObject;
  secrets: JsonObject;
}

type Compiled = Parameter & { fill: Fill };

export const HEADER_VALUE = /^[\t -~]*$/;

/** The function that it gives throws `SkillError`, and quotes no value, since one may be a secret. */
export function compileUrl(http: HttpTemplate, evaluator: Evaluator): (scope: Scope) => URL {
  const compile = (parameter: Parameter): Compiled => compileParameter(parameter, evaluator);
  const base = compileFill(http.base, evaluator);
  const segments = http.segments.map((parts) => parts.map((part) => (typeof part === 'string' ? part : compile(part))));
  const query = http.query.map(compile);
  return (scope) => {
    const url = parseBase(textOf(base({ config: scope.config, secrets: scope.secrets }) ?? ''));
    if (typeof url === 'string') throw misconfigured(`The start of the URL, ${http.base}, ${url}.`);
    if (segments.length > 0) {
      url.pathname = [url.pathname.replace(/\/$/, ''), ...segments.map((parts) => writeSegment(parts, scope))].join(
        '/',
      );
    }
    const fixed = [url.search.slice(1), http.search].filter(Boolean);
    url.search = [...fixed, ...fillPairs(query, scope, [...new URLSearchParams(fixed.join('&')).keys()])].join('&');
    return url;
  };
}

/** The function that it gives throws as that of `compileUrl` does. */
export function compileHead(http: HttpTemplate, evaluator: Evaluator): (url: URL, scope: Scope) => RequestHead {
  const headers = http.headers.map((parameter) => compileParameter(parameter, evaluator));
  const cookies = http.cookies.map((parameter) => compileParameter(parameter, evaluator));
  const basicAuth = compileFill(http.basicAuth ?? null, evaluator);
  return (url, scope) => {
    const written = fillHeaders(headers, scope);
    const jar = fillPairs(cookies, scope, []);
    if (jar.length > 0) written.set('cookie', [written.get('cookie') ?? [], jar].flat().join('; '));
    if (http.basicAuth !== undefined) {
      const pair = basicAuth(scope);
      if (typeof pair !== 'string' || !pair.includes(':')) throw misconfigured('"basic_auth" must give user:password.');
      written.set('authorization', `Basic ${Buffer.from(pair).toString('base64')}`);
    }
    return { method: http.method, url, headers: written };
  };
}

function compileParameter(parameter: Parameter, evaluator: Evaluator): Compiled {
  return { ...parameter, fill: compileFill(parameter.value, evaluator) };
}

/** `taken` holds the names of all the parameters, which the keys of an exploded object must not pass for. */
export function joinPairs(name: string, pairs: [string, string][], taken: ReadonlySet<string>): string[] {
  const own = encode(name);
  return pairs.map(([key, value]) => {
    if (key === own || !taken.has(decodeURIComponent(key))) return `${key}=${value}`;
    throw new SkillError(
      'INVALID_INPUT',
      `${show(name)} may not have the key ${show(key)}, which is another parameter.`,
    );
  });
}

function fillPairs(parameters: Compiled[], scope: Scope, fixed: string[]): string[] {
  const taken = new Set([...fixed, ...parameters.map(({ name }) => name)]);
  return parameters.flatMap((parameter) => {
    const value = parameter.fill(scope) ?? null;
    return value === null ? [] : joinPairs(parameter.name, writePairs(parameter.name, value, parameter), taken);
  });
}

function fillHeaders(parameters: Compiled[], scope: Scope): Map<string, string> {
  const headers = new Map<string, string>();
  for (const parameter of parameters) {
    const value = parameter.fill(scope) ?? null;
    if (value === null) continue;
    const text = writeText(parameter.name, value, parameter, parameter.style === 'json' ? asciiJson : String);
    if (!HEADER_VALUE.test(text)) {
      throw blame(parameter, `The header ${parameter.name} may hold only printable ASCII, on one line.`);
    }
    headers.set(parameter.name.toLowerCase(), text);
  }
  return headers;
}

function writeSegment(parts: (string | Compiled)[], scope: Scope): string {
  const segment = parts
    .map((part) => {
      if (typeof part === 'string') return part;
      const value = part.fill(scope) ?? '';
      const text = value === '' ? '' : writeText(part.name, value, part);
      if (text === '') throw blame(part, `${part.name} is part of the URL's path, so it cannot be missing or empty.`);
      return part.allowReserved ? restore(text, RESERVED_IN_PATH) : text;
    })
    .join('');
  const filled = parts.find((part) => typeof part !== 'string');
  // Some servers decode a slash before they resolve the dots.
  if (filled && /(^|\/|%2f|%5c)(\.|%2e){1,2}($|\/|%2f|%5c|%3b|;)/i.test(segment)) {
    throw blame(
      filled,
      `${filled.name} is part of the URL's path, so it cannot be "." or "..", or hold one as a step.`,
    );
  }
  return segment;
}

function asciiJson(json: string): string {
  return json.replace(/[^ -~]/g, escapeCharacter);
}

function blame({ value }: Parameter, message: string): SkillError {
  return /\binput\b/.test(textOf(value)) ? new SkillError('INVALID_INPUT', message) : misconfigured(message);
}

export function misconfigured(message: string): SkillError {
  return new SkillError('SKILL_UNAVAILABLE', `${message} The operator must correct the skill's config or secrets.`);
}
