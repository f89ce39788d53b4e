import type { Finding } from '../../config/yaml/finding.js';
import type { Json } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import { Shape } from '../../schema/shape.js';
import { inferType } from '../workflow/check/infer-type.js';
import { ANY, mayBe, NUMBER, objectOf, STRING, typeOfShape, type ValueType } from '../workflow/check/value-type.js';
import type { WorkflowFinding } from '../workflow/workflow.js';
import type { WrittenHttp } from './http-schema.js';
import type { HttpTemplate } from './template/template.js';

/** Checks each `${…}` of a request against what the manifest declares. */
export function checkExpressions(http: HttpTemplate, given: WrittenHttp, manifest: Manifest): Finding[] {
  const findings: WorkflowFinding[] = [];
  const object = (fields: [string, ValueType][]): ValueType => [objectOf(new Map(fields))];
  const check = (value: unknown, names: Record<string, ValueType>, key: string): ValueType =>
    inferType((value ?? null) as Json, object(Object.entries(names)), ['http', key], findings);
  const refuse = (key: string, message: string, fix: string): void =>
    void findings.push({ severity: 'error', path: ['http', key], message, fix });
  const input = typeOfShape(Shape.of(manifest.input_schema));
  const config = object(
    Object.entries(manifest.config_schema).map(([name, each]) => [name, typeOfShape(Shape.of(each))]),
  );
  const secrets = object(manifest.required_secrets.map((name) => [name, STRING]));
  const caller = object(['id', 'tenant'].map((name) => [name, STRING]));
  const request = { input, config, secrets, caller };

  if (http.base) check(given.url, request, 'url');
  if (findings.length === 0) {
    check(http.base, { config, secrets }, 'url');
    if (findings.splice(0).length > 0) {
      refuse('url', 'Input cannot choose the host.', 'Up to the first "/" of the path, use only config and secrets.');
    }
  }
  for (const key of ['path', 'query', 'headers', 'cookies', 'basic_auth', 'json', 'body'] as const) {
    check(given[key], request, key);
  }
  for (const key of ['form', 'multipart'] as const) {
    if (mayBe(check(given[key], request, key), 'object')) continue;
    refuse(key, `"${key}" must be a map of fields.`, 'Write one "name: value" on each line.');
  }
  check(given.oauth, { config, secrets }, 'oauth');
  check(given.output, { body: ANY, status: NUMBER, headers: ANY, input, config }, 'output');
  return findings.map((found) => ({ ...found, fix: fixFor(found) }));
}

function fixFor({ message, fix, path }: WorkflowFinding): string | undefined {
  const [, root] = /^In \$\{(secrets|config)\.\w+\}, there is no/.exec(message) ?? [];
  if (!root || fix?.startsWith('Did') || (root === 'secrets' && path[1] === 'output')) return fix;
  return `Declare it under ${root === 'secrets' ? 'required_secrets' : 'config_schema'}.`;
}
