import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const DATA = fileURLToPath(new URL('../../../shared/data/retrieval', import.meta.url));
const MODULES = fileURLToPath(new URL('../optional/embeddings/node_modules', import.meta.url));

export const MODEL = 'Xenova/all-MiniLM-L6-v2';
/** Linked into a project as its node_modules, this lets it use a local model. Undefined where it is not installed. */
export const EMBEDDING_MODULES = existsSync(join(MODULES, '@huggingface/transformers')) ? MODULES : undefined;

export function hasSet(name) {
  return existsSync(join(DATA, name));
}

/** A public set of tools as the files of a project, and the file of its labelled queries. */
export function readSet(name) {
  const lines = readFileSync(join(DATA, name, 'catalog.jsonl'), 'utf8')
    .trim()
    .split('\n');
  const files = lines.flatMap((line, index) => [
    [`skills/${index}/skill.yaml`, line],
    [`skills/${index}/index.js`, 'module.exports = async () => ({});'],
  ]);
  return { files: Object.fromEntries(files), tools: lines.length, queries: join(DATA, name, 'queries.jsonl') };
}
