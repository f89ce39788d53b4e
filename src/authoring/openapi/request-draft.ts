import type { Json, JsonObject } from '../../core/json.js';
import type { Place } from '../../kinds/http/template/template.js';
import { put } from '../../schema/values.js';
import { type ApiDocument, asText } from './document.js';
import { SchemaWriter } from './schemas.js';

const SIGNS = new Map(
  Object.entries({ '<': 'lt', '<=': 'lte', '>': 'gt', '>=': 'gte', '!': 'not', '!=': 'not', '~': 'like' }),
);

/** The input fields and the request of one operation, as they are gathered. */
export class RequestDraft {
  readonly document: ApiDocument;
  readonly schemas: SchemaWriter;
  readonly http: JsonObject = {};
  readonly secrets = new Set<string>();
  /** Where its access token comes from, as the document has it. */
  tokenUrl: string | undefined;
  readonly #properties: JsonObject = {};
  readonly #required: string[] = [];

  constructor(document: ApiDocument, reach: number, warnings: Set<string>) {
    this.document = document;
    this.schemas = new SchemaWriter(document, 'input', reach, warnings);
  }

  /** Gives the expression that reads the new field. Its name has only what every model's tools allow. */
  addField(wanted: string, place: string, schema: JsonObject, required: boolean): string {
    let name =
      wanted
        .replace(/[<>!]=?|~/g, (sign) => `_${SIGNS.get(sign)}_`)
        .replace(/_*[^\w.-]+_*/g, '_')
        .replace(/^_+|_+$/g, '')
        .slice(0, 50) || place;
    while (Object.hasOwn(this.#properties, name)) name += `_${place}`;
    const origin =
      wanted === 'body' && place === 'request' ? 'The request body.' : `The ${place} parameter "${wanted}".`;
    if (name !== wanted) schema.description = `${origin} ${asText(schema.description)}`.trim();
    put(this.#properties, name, schema);
    if (required) this.#required.push(name);
    return `\${input.${/^[A-Za-z]\w*$/.test(name) && name !== 'let' && name !== 'in' ? name : `"${name}"`}}`;
  }

  /** Gives the expression that reads it. */
  addSecret(name: string): string {
    this.secrets.add(name);
    return `\${secrets.${name}}`;
  }

  set(place: Place, name: string, value: Json): void {
    put((this.http[place] ??= {}) as JsonObject, name, value);
  }

  has(place: Place, name: string): boolean {
    const same = (other: string): boolean =>
      place === 'headers' ? other.toLowerCase() === name.toLowerCase() : other === name;
    return Object.keys(this.http[place] ?? {}).some(same);
  }

  inputSchema(): JsonObject {
    const required = this.#required.length > 0 && { required: this.#required };
    return this.schemas.finish({ type: 'object', ...required, properties: this.#properties });
  }
}

/** The document's own text must never be read as an expression. */
export function literal(text: string): string {
  return text.replaceAll('${', () => '$${');
}
