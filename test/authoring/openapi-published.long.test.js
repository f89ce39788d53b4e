import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { importOpenapi } from '../../src/authoring/openapi/import-openapi.js';
import { startRecorder } from '../kinds/http-recorder.js';
import { makeProject, ROOT } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';

const DATA = join(ROOT, '../shared/data/openapi');
const VERBS = ['get', 'head', 'post', 'put', 'patch', 'delete', 'options'];

test.skipIf(!existsSync(DATA))(
  'every operation of the published documents imports, loads and calls a mock',
  { timeout: 180_000 },
  async () => {
    const { url, seen } = await startRecorder((_, response) => response.writeHead(204).end());
    const dir = makeProject();
    const imported = [];
    for (const name of readdirSync(DATA)) {
      const { paths } = (name.endsWith('.json') ? JSON.parse : parse)(readFileSync(join(DATA, name), 'utf8'));
      const keys = Object.entries(paths).flatMap(([path, item]) =>
        VERBS.filter((verb) => item[verb]).map((verb) => `${verb.toUpperCase()} ${path}`),
      );
      const { skills } = await importOpenapi(dir, join(DATA, name), { baseUrl: url });
      expect(skills.map(({ operation }) => operation).sort()).toEqual(keys.sort());
      imported.push(...skills);
    }
    const { call, runtime } = await openProject(dir, { longLived: false });
    const admin = await runtime.secrets.ofProject();
    for (const { id, operation, secrets } of imported) {
      for (const name of secrets) await admin.set(OPERATOR, name, 'user:password', id);
      const { input_schema, side_effect } = runtime.skills.find(OPERATOR, id).manifest;
      const input = sample(input_schema, input_schema);
      const { error } = await call(id, input);
      // The mock's empty reply is no list or text.
      expect(error?.code === 'INVALID_OUTPUT' ? undefined : error, id).toBeUndefined();
      const [method, path] = operation.split(' ');
      const request = seen.pop();
      const expected = path.replace(/\{(.*?)\}/g, (_, name) => encodeURIComponent(input[name]));
      expect([request.method, request.url.split('?')[0], side_effect], id).toEqual([
        method,
        expected,
        method !== 'GET' && method !== 'HEAD',
      ]);
      expect('authorization' in request.headers, id).toBe(secrets.length > 0);
      if (request.headers['content-type'] === 'application/json')
        expect(JSON.parse(request.body), id).toEqual(input.body);
      if (request.headers['content-type']?.includes('urlencoded')) {
        expect([...new URLSearchParams(`${request.body}`).keys()], id).toEqual(Object.keys(input.body));
      }
    }
  },
);

/** A small value that the schema accepts. */
function sample(schema, root) {
  if (schema.$ref) return sample(root.$defs[schema.$ref.split('/').at(-1)], root);
  if (schema.const ?? schema.enum) return schema.const ?? schema.enum[0];
  if (schema.allOf) return Object.assign({}, ...schema.allOf.map((each) => sample(each, root)));
  const [type] = [schema.type].flat();
  if (schema.anyOf && !schema.properties) return sample(schema.anyOf[0], root);
  if (type === 'array')
    return Array.from({ length: schema.minItems ?? Number(schema.items?.type === 'string') }, () =>
      sample(schema.items ?? {}, root),
    );
  if (type === 'integer' || type === 'number') return schema.minimum ?? 1;
  if (type === 'boolean') return true;
  if (type === 'string') return sampleText(schema);
  const names = [...(schema.required ?? []), ...(schema === root && root.properties.body ? ['body'] : [])];
  return Object.fromEntries(names.map((name) => [name, sample(schema.properties?.[name] ?? {}, root)]));
}

function sampleText({ pattern, format, minLength = 1 }) {
  const [, start, count] = /^\^\(?(\w*).*\[.*\]\{(\d+)\}\$$/.exec(pattern ?? '') ?? [];
  if (count) return start + '0'.repeat(count);
  return { uuid: '00000000-0000-4000-8000-000000000000', uri: 'https://example.com/' }[format] ?? '1'.repeat(minLength);
}
