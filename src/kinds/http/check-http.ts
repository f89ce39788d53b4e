import type { KindContext } from '../../catalog/manifest/manifest-kind.js';
import { canonicalHost, formatHost, matchesHost, parseHostPattern } from '../../config/host-pattern.js';
import { type Finding, type KeyPath, quote } from '../../config/yaml/finding.js';
import { messageOf } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import { foldName } from '../../core/nearest.js';
import { withTypedText } from '../../core/typed-text.js';
import { asTyped } from '../../schema/as-typed.js';
import { Shape } from '../../schema/shape.js';
import { checkExpressions } from './check-expressions.js';
import { httpSchema, type WrittenHttp } from './http-schema.js';
import { HEADER_VALUE } from './template/request.js';
import {
  BODY_KINDS,
  type HttpTemplate,
  isOwnHeader,
  isReading,
  METHODS,
  type Parameter,
  type Place,
  RARE_METHODS,
  STYLES,
  type Styling,
} from './template/template.js';
import { parseBase, portOf, type SplitUrl, splitUrl } from './template/url.js';
import { typedBody, typedJson } from './typed-values.js';

export type Report = (path: KeyPath, message: string, fix?: string, severity?: Finding['severity']) => void;

export const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

export function checkHttp(manifest: Manifest, written: JsonObject, context: KindContext): Partial<Manifest> {
  const { findings, sound } = context;
  const report: Report = (path, message, fix, severity = 'error') =>
    void findings.push({ severity, path: ['http', ...path], message, fix });
  const given = httpSchema.parse(written.http, { jitless: true });
  const method = [...METHODS, ...RARE_METHODS].find((known) => known === (given.method ?? 'GET').toUpperCase());
  if (!method) report(['method'], `${quote(given.method ?? '')} is not a method.`, `Use one of ${METHODS.join(', ')}.`);
  const parameters = (place: Place): Parameter[] => readParameters(given[place] ?? {}, place, context, report);
  const http: HttpTemplate = {
    method: method ?? 'POST',
    ...readUrl(given.url, parameters('path'), report),
    query: parameters('query'),
    headers: parameters('headers'),
    cookies: parameters('cookies'),
    ...(given.basic_auth !== undefined && { basicAuth: given.basic_auth }),
    ...(given.oauth && { oauth: given.oauth }),
    ...readBody(given, context, report),
    reply: given.reply ?? 'auto',
    ...(given.loose_output && { looseOutput: true }),
    ...(given.output != null && {
      output: asTyped(
        given.output as Json,
        context.yaml.typedAt(['http', 'output']),
        Shape.of((sound && manifest.output_schema) || true),
      ),
    }),
  };
  if (http.body && isReading(http.method)) {
    report([http.body.kind], `A ${http.method} request has no body.`, 'Set "method", or use "query".');
  }
  checkHeaders(http, report);
  if (http.oauth && (http.basicAuth !== undefined || http.headers.some(({ name }) => /^authorization$/i.test(name)))) {
    report(['oauth'], '"oauth" sets the Authorization header, and so does another key.', 'Keep one.');
  }
  if (http.base) checkBase(http.base, manifest, report);
  if (sound) findings.push(...checkExpressions(http, given, manifest));
  const side_effect =
    typeof written.side_effect === 'boolean' ? written.side_effect : !isReading(http.method) && http.method !== 'QUERY';
  return { http, side_effect };
}

function readUrl(url: string, parameters: Parameter[], report: Report): Pick<HttpTemplate, keyof SplitUrl> {
  let split: SplitUrl;
  try {
    split = splitUrl(url);
  } catch (error) {
    report(['url'], messageOf(error));
    return { base: '', segments: [], search: '' };
  }
  if (!split.base) report(['url'], 'The URL names no host.', 'Start it with https:// or with ${config.base_url}.');
  const unused = new Set(parameters);
  const segments = split.segments.map((parts) =>
    parts.map((part): string | Parameter => {
      if (typeof part === 'string') return part;
      if ('source' in part) return { name: part.source, value: `\${${part.source}}`, style: 'simple', explode: false };
      const parameter = parameters.find(({ name }) => name === part.name);
      if (parameter) unused.delete(parameter);
      else report(['url'], `Nothing under "path" fills {${part.name}}.`, `Write \${input.${part.name}}.`);
      return parameter ?? '';
    }),
  );
  for (const { name } of unused) report(['path', name], `The URL's path has no {${name}}.`, 'Add it, or remove this.');
  return { ...split, segments };
}

function readParameters(given: JsonObject, place: Place, { yaml }: KindContext, report: Report): Parameter[] {
  return Object.entries(given).map(([name, written]) => {
    const long = isObject(written);
    const { value = null, ...options } = long ? (written as JsonObject) : { value: written };
    if (value === null || Object.keys(options).some((key) => !['style', 'explode', 'allow_reserved'].includes(key))) {
      const fix = 'Give a value, or a map of "value", "style", "explode" and "allow_reserved".';
      report([place, name], `${quote(name)} is not a parameter as it stands.`, fix);
    }
    // A version such as 1.10, or a code such as 007, is sent as it was typed.
    const typed = yaml.typedAt(['http', place, name, ...(long ? ['value'] : [])]);
    const styling = readStyling(options, place, [place, name], report);
    const text = typeof value === 'number' && typed === null ? String(value) : withTypedText(value, typed);
    const sent = styling.style === 'json' ? typedJson(value, typed, [place, name], report) : text;
    return { name, value: sent, ...styling };
  });
}

function readStyling(
  given: { style?: Json; explode?: Json; allow_reserved?: Json },
  place: Place,
  path: KeyPath,
  report: Report,
): Styling {
  const known = STYLES[place];
  const { style: named = known[0], explode, allow_reserved: reserved = false } = given;
  const style = known.find((each) => typeof named === 'string' && foldName(each) === foldName(named.trim()));
  if (!style) report([...path, 'style'], 'This is not a style for this place.', `Use one of ${known.join(', ')}.`);
  if (explode !== undefined && typeof explode !== 'boolean') {
    report([...path, 'explode'], '"explode" must be true or false.');
  }
  if (typeof reserved !== 'boolean' || (reserved && place !== 'path' && place !== 'query')) {
    report([...path, 'allow_reserved'], '"allow_reserved" is true or false, and belongs in a path, a query or a form.');
  }
  return {
    style: style ?? known[0],
    explode: typeof explode === 'boolean' ? explode : style === 'form' || style === 'cookie',
    ...(reserved === true && { allowReserved: true }),
  };
}

function readBody(given: WrittenHttp, { yaml }: KindContext, report: Report): Pick<HttpTemplate, 'body' | 'encoding'> {
  const [kind, rival] = BODY_KINDS.filter((key) => given[key] !== undefined);
  if (rival) report([rival], `A request has "${kind}" or "${rival}", not both.`, 'Remove one.');
  if (given.encoding && kind !== 'form' && kind !== 'multipart') {
    report(['encoding'], '"encoding" belongs to "form" or "multipart".', 'Remove it.');
  }
  const encoding = Object.entries(given.encoding ?? {}).map(([name, { content_type: contentType, ...styling }]) => {
    if (contentType && !HEADER_VALUE.test(contentType)) {
      report(['encoding', name], 'This is not a media type.', 'Write one such as image/png.');
    }
    return { name, ...readStyling(styling, 'query', ['encoding', name], report), ...(contentType && { contentType }) };
  });
  return {
    encoding,
    ...(kind && { body: { kind, value: typedBody(kind, given[kind] as Json, yaml.typedAt(['http', kind]), report) } }),
  };
}

function checkHeaders({ headers, body, basicAuth }: HttpTemplate, report: Report): void {
  const seen = new Set(basicAuth === undefined ? [] : ['authorization']);
  for (const { name } of headers) {
    const path = ['headers', name];
    const lower = name.toLowerCase();
    if (!TOKEN.test(name)) report(path, `${quote(name)} is not a header's name.`, 'Use letters, digits and "-".');
    else if (isOwnHeader(name) || (lower === 'content-type' && body?.kind === 'multipart')) {
      report(path, `Skillyard sets ${name} itself.`, 'Remove it.');
    } else if (seen.has(lower)) report(path, `The header ${name} is set twice.`, 'Keep one.');
    seen.add(lower);
  }
}

/** The operator can replace the hosts, so one that is not listed is only a warning. */
export function checkBase(base: string, { network_policy }: Manifest, report: Report): void {
  if (/^(https?:\/\/.*)?\$\{/i.test(base)) return;
  const url = parseBase(base);
  if (typeof url === 'string') return report(['url'], `"url" ${url}.`);
  const host = canonicalHost(url.hostname) ?? '';
  const patterns = network_policy.allowed_hosts.map(parseHostPattern);
  if (patterns.some((pattern) => 'host' in pattern && matchesHost(pattern, host, portOf(url)))) return;
  const fix = `Add ${formatHost(host, url.port ? portOf(url) : undefined)} to network_policy.allowed_hosts.`;
  report(['url'], 'The host of the URL is not listed as allowed.', fix, 'warning');
}
