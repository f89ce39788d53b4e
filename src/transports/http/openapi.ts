import { STATUS_CODES } from 'node:http';
import type { Field, Fields } from '../../core/operation.js';
import { VERSION } from '../../core/version.js';
import { listOf, reference, text } from '../../schema/builders.js';
import type { Route } from './route.js';
import { SCHEMAS } from './schemas.js';

const BYTES = { '*/*': { schema: { type: 'string', format: 'binary' } } };

/** The OpenAPI 3.1 document of these routes. */
export function describeApi(routes: readonly Route[]): object {
  const paths: Record<string, object> = {};
  for (const route of routes) {
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: describeOperation(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Skillyard', version: VERSION },
    security: [{ bearer: [] }],
    paths,
    components: { securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } }, schemas: SCHEMAS },
  };
}

function describeOperation(route: Route): object {
  const { path, operation, summary, query, headers, body, answers } = route;
  const name = /\{(\w+)\}/.exec(path)?.[1];
  const successes = Object.entries(answers).map(([status, schema]) => [status, response(STATUS_CODES[status], schema)]);
  return {
    operationId: operation,
    summary,
    ...((route.probe ?? route.public) && { security: [] }),
    parameters: [
      ...(name ? [{ name, in: 'path', required: true, schema: { type: 'string' } }] : []),
      ...parameters('query', query),
      ...parameters('header', headers),
    ],
    ...(body && { requestBody: requestBody(body) }),
    ...(route.takesBytes && { requestBody: { required: true, content: BYTES } }),
    responses: { ...Object.fromEntries(successes), default: response('An error', 'Failure') },
  };
}

function parameters(place: string, fields: Fields = {}): object[] {
  return Object.entries(fields).map(([name, field]) => ({
    name,
    in: place,
    required: field.required,
    description: field.description,
    schema: schemaOf(field.type === 'list' ? { ...field, type: 'string' } : field),
  }));
}

function requestBody(fields: Fields): object {
  const entries = Object.entries(fields);
  const required = entries.filter(([, field]) => field.required).map(([name]) => name);
  const properties = Object.fromEntries(entries.map(([name, field]) => [name, schemaOf(field)]));
  const schema = { type: 'object', properties, required, additionalProperties: false };
  return { required: required.length > 0, content: { 'application/json': { schema } } };
}

function schemaOf(field: Field): object {
  if (field.type === 'list') return { ...listOf(text), description: field.description };
  return { type: field.type, enum: field.enum, description: field.description };
}

function response(description: string | undefined, answer: string | object): object {
  if (answer === 'bytes') return { description, content: BYTES };
  const schema = typeof answer === 'string' ? reference(answer) : answer;
  return { description, content: { 'application/json': { schema } } };
}
