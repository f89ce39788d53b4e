import { textOf } from '../../core/json.js';
import type { HttpTemplate, Parameter } from '../../kinds/http/template/template.js';

/** An `http` skill's request under the keys that its author writes, without the parts that it leaves empty. */
export function describeRequest(http: HttpTemplate): object {
  const { method, base, segments, search, query, headers, cookies, basicAuth, body, reply, output } = http;
  const path = segments.map((parts) => parts.map((part) => (typeof part === 'string' ? part : slot(part))).join(''));
  return {
    method,
    url: [base, ...path].join('/') + (search && `?${search}`),
    query: byName(query),
    headers: byName(headers),
    cookies: byName(cookies),
    basic_auth: basicAuth,
    ...(body && { [body.kind]: body.value }),
    reply,
    output,
  };
}

function slot({ value }: Parameter): string {
  return textOf(value);
}

function byName(parameters: Parameter[]): object | undefined {
  return parameters.length > 0 ? Object.fromEntries(parameters.map(({ name, value }) => [name, value])) : undefined;
}
