import { Lexer, stringify } from 'yaml';
import { typedExamples } from '../../catalog/manifest/typed-examples.js';
import { readYaml, type YamlFile } from '../../config/yaml/read-yaml.js';
import type { Json, JsonObject } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { mapChildren, typedChild } from '../../core/typed-text.js';
import { checkManifest } from '../../kinds/kinds.js';
import { canonical, isContainer } from '../../schema/values.js';
import type { EditableTable } from './editable-table.js';

type Source = Pick<EditableTable, 'text' | 'manifest' | 'has_comments'>;

/** A manifest's text and data, with another version. */
export async function sourceOf(bytes: Buffer, version: string): Promise<Source> {
  const yaml = readYaml(MANIFEST, bytes);
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
  const data = await dataOf(bytes, yaml, version);
  return {
    text: withVersion(text, yaml, version),
    ...(data && { manifest: data }),
    has_comments: [...new Lexer().lex(text)].some((token) => token.startsWith('#')),
  };
}

/** Plain data loses spellings such as the postcode `01234`. This puts them back, and then proves that nothing changed. */
async function dataOf(bytes: Buffer, yaml: YamlFile, version: string): Promise<JsonObject | undefined> {
  const { manifest } = await checkManifest(bytes);
  if (!manifest || !yaml.value) return undefined;
  const { examples } = yaml.value;
  const data: JsonObject = {
    ...(respell(yaml.value, yaml.typedAt([]), textsIn(manifest)) as JsonObject),
    ...(Array.isArray(examples) && { examples: typedExamples(examples, manifest, yaml) }),
    version,
  };
  const again = await checkManifest(Buffer.from(stringify(data, { lineWidth: 0 })));
  const meaning = (checked: Manifest | undefined): string =>
    canonical(JSON.parse(JSON.stringify({ ...checked, version })) as Json);
  return meaning(again.manifest) === meaning(manifest) ? data : undefined;
}

function respell(value: Json, typed: Json, texts: Set<string>): Json {
  if (typed === null) return value;
  if (isContainer(value)) return mapChildren(value, (inner, key) => respell(inner, typedChild(typed, key), texts));
  return typeof typed === 'string' && texts.has(typed) ? typed : value;
}

function textsIn(value: unknown, texts = new Set<string>()): Set<string> {
  if (typeof value === 'string') texts.add(value);
  else if (isContainer(value)) for (const inner of Object.values(value)) textsIn(inner, texts);
  return texts;
}

/** Changes one line, since writing the document out again would respell its values. */
function withVersion(text: string, yaml: YamlFile, version: string): string {
  const lines = text.split('\n');
  const written = yaml.value?.version !== undefined;
  const at = yaml.lineOf([written ? 'version' : 'id']) - 1;
  const line = lines[at] ?? '';
  if (written) lines[at] = line.replace(/(\bversion["']?\s*:\s*["']?)[\w.+-]+/, (_, key: string) => key + version);
  else if (line.startsWith('id')) lines.splice(at, 0, `version: ${version}`);
  return lines.join('\n');
}
