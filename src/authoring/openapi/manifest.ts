import { Document, visit } from 'yaml';
import { isError } from '../../config/yaml/finding.js';
import type { JsonObject } from '../../core/json.js';
import { escapeCharacter } from '../../kinds/http/template/styles.js';
import { checkManifest } from '../../kinds/kinds.js';
import { clip } from '../../schema/values.js';
import { type ApiDocument, asText } from './document.js';
import { type Operation, parametersOf } from './operations.js';
import { addParameters } from './parameters.js';
import { describeReplies } from './replies.js';
import { addBody } from './request-body.js';
import { literal, RequestDraft } from './request-draft.js';
import { SchemaWriter } from './schemas.js';
import { addAuthorization, addSecurity, sendBearer } from './security.js';
import { type Server, tokenServerOf } from './server.js';

export interface Subject {
  document: ApiDocument;
  operation: Operation;
  id: string;
  prefix: string;
  server: Server;
  bearer: string | undefined;
  maxBytes: number;
}

/** How many references deep a schema is followed, from the best to the last resort. */
const REACHES = [Infinity, 3, 1, 0];
const MAX_DESCRIPTION = 1000;
/** Unescaped, these characters would be read as corruption or as a typing mistake. */
const ODD_CHARACTER = /[\x7f-\xa0\u2000-\u200b\u2028-\u202f\u3000\ufeff\ufffd]/g;

/** The text of a skill.yaml that is known to load. Throws an error that says why there is none. */
export async function writeManifest(
  subject: Subject,
): Promise<{ text: string; secrets: string[]; warnings: string[] }> {
  let first: string | undefined;
  for (const reach of REACHES) {
    const warnings = new Set<string>();
    const { manifest, secrets } = draftManifest(subject, reach, warnings);
    const text = toYaml(manifest);
    const bytes = Buffer.from(text);
    const fault =
      bytes.length > subject.maxBytes
        ? 'The manifest is too large.'
        : (await checkManifest(bytes)).problems.find(isError)?.message;
    if (first) warnings.add(`Schemas more than ${reach} references deep accept any value. With them: ${first}`);
    if (!fault) return { text, secrets, warnings: [...warnings] };
    first ??= fault;
  }
  throw new Error(first);
}

function draftManifest(
  subject: Subject,
  reach: number,
  warnings: Set<string>,
): { manifest: JsonObject; secrets: string[] } {
  const { document, operation, id, prefix, server, bearer } = subject;
  const draft = new RequestDraft(document, reach, warnings);
  if (bearer) sendBearer(draft, bearer);
  else addSecurity(draft, operation, prefix, warnings);
  const parameters = parametersOf(document, operation);
  addAuthorization(draft, parameters, prefix, warnings);
  const secrets = [...draft.secrets];
  const tokens = draft.tokenUrl === undefined ? undefined : tokenServerOf(draft.tokenUrl, server);
  const hosts = [...new Set([server.host, tokens?.host ?? server.host])];
  if (hosts.length > 1) warnings.add(`The client's id and secret are sent to ${tokens?.host}, for a token.`);
  const path = addParameters(draft, operation.path, parameters);
  addBody(draft, operation, parameters, warnings);
  const { json, accept, schema, output } = describeReplies(
    document,
    operation,
    new SchemaWriter(document, 'output', reach, warnings),
  );
  if (accept) draft.set('headers', 'Accept', literal(accept));
  if (output) draft.http.output = output;
  if (json) draft.http.reply = 'json';
  draft.http.loose_output = true;
  if (operation.method === 'HEAD') draft.http.output = { status: '${status}', headers: '${headers}' };
  const manifest = {
    id,
    description: describe(document, operation),
    group: prefix,
    ...(operation.tags.length > 0 && { tags: operation.tags }),
    http: { method: operation.method, url: `\${config.base_url}${path}`, ...draft.http },
    config_schema: {
      base_url: { type: 'string', default: server.url },
      ...(tokens && { token_url: { type: 'string', default: tokens.url } }),
    },
    network_policy: { allowed_hosts: hosts },
    ...(secrets.length > 0 && { required_secrets: secrets }),
    input_schema: draft.inputSchema(),
    ...(schema && { output_schema: schema }),
  };
  return { manifest, secrets };
}

/** The method and path come last: they are all that some documents say, and they tell twins apart. */
function describe({ title }: ApiDocument, { spec, key, operationId }: Operation): string {
  const [summary = '', details = ''] = [spec.summary, spec.description].map((text) =>
    asText(text)
      .slice(0, 10 * MAX_DESCRIPTION)
      .replace(/<\/?(p|br|b|i|em|strong|code|ul|li|a)\b[^<>]*>/gi, ' ')
      .replace(/\s+/g, ' ')
      .trim(),
  );
  const said = details.startsWith(summary) ? [details || operationId] : [summary, details];
  const sentences = said.filter(Boolean).map((text) => text.replace(/[\p{L}\p{N}]$/u, '$&.'));
  const text = clip([...(spec.deprecated === true ? ['Deprecated.'] : []), ...sentences].join(' '), MAX_DESCRIPTION);
  return `${text} (${title && `${clip(title, 100)}: `}${key})`.trim();
}

function toYaml(manifest: JsonObject): string {
  const document = new Document(manifest, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && node.value.search(ODD_CHARACTER) !== -1) node.type = 'QUOTE_DOUBLE';
    },
  });
  return document.toString({ lineWidth: 0 }).replace(ODD_CHARACTER, escapeCharacter);
}
