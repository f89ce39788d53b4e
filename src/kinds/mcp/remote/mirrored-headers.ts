import { isObject, type JsonObject } from '../../../core/json.js';

/** The headers in which revision 2026-07-28 repeats parts of a request, so that a proxy can route it. */
export function mirroredHeaders(method: string, paramsJson: string, inputSchema?: JsonObject): Record<string, string> {
  const params = JSON.parse(paramsJson) as JsonObject;
  const name = params.name ?? params.uri;
  return {
    'mcp-method': method,
    ...(typeof name === 'string' && { 'mcp-name': encode(name) }),
    ...Object.fromEntries(markedIn(inputSchema, params.arguments)),
  };
}

function markedIn(schema: unknown, value: unknown): [string, string][] {
  if (!isObject(schema)) return [];
  const { properties, 'x-mcp-header': name } = schema;
  if (isObject(properties) && isObject(value))
    return Object.entries(value).flatMap(([key, inner]) => markedIn(properties[key], inner));
  const isPlain = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
  return typeof name === 'string' && isPlain ? [[`mcp-param-${name}`, encode(String(value))]] : [];
}

function encode(text: string): string {
  const isSafe = /^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith('=?base64?');
  return isSafe ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}
