import { readFile, stat } from 'node:fs/promises';
import { isError, quote } from '../../config/yaml/finding.js';
import { MAX_DEPTH, TOO_DEEP } from '../../config/yaml/parse-document.js';
import { readYaml } from '../../config/yaml/read-yaml.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { formatProblem } from '../../core/problem.js';
import { mapOf, pointerSteps, valueAt } from '../../schema/keywords.js';
import { parseJson } from '../../schema/parse-json.js';
import { nestsDeeper } from '../../schema/values.js';

const MAX_BYTES = 64 * 1024 * 1024;
const MAX_HOPS = 32;

export interface ApiDocument {
  root: JsonObject;
  version: '2.0' | '3.0' | '3.1';
  title: string;
}

export async function readDocument(file: string): Promise<ApiDocument> {
  const root = parse(file, await readBytes(file));
  if (nestsDeeper(root, MAX_DEPTH))
    throw new SkillError('TOO_LARGE', `${file} cannot be read: ${TOO_DEEP}. Move deep schemas behind a $ref.`);
  const stated = asText(root.openapi ?? root.swagger);
  const version = /^2(\.0)?$/.test(stated)
    ? '2.0'
    : /^3($|\.0)/.test(stated)
      ? '3.0'
      : stated.startsWith('3.1') && '3.1';
  if (version) return { root, version, title: asText(objectAt(root.info).title) };
  const found = stated ? `says that it is OpenAPI ${quote(stated)}` : 'has no "openapi" or "swagger" key';
  throw new SkillError('INVALID_INPUT', `${file} ${found}. Give a document in OpenAPI 2.0, 3.0 or 3.1.`);
}

/** What a reference inside the document leads to. Nothing outside it is ever read. */
export function lookUp({ root }: ApiDocument, ref: string): Json | undefined {
  try {
    return ref.startsWith('#/') ? valueAt(root, pointerSteps(ref)) : undefined;
  } catch {
    return undefined;
  }
}

/** An object that may be given by reference. Throws where that leads nowhere. */
export function resolve(document: ApiDocument, value: Json | undefined): JsonObject {
  let object = objectAt(value);
  for (let hops = 0; typeof object.$ref === 'string'; hops++) {
    const { $ref, ...beside } = object;
    const target = hops < MAX_HOPS ? lookUp(document, $ref) : undefined;
    if (!isObject(target)) throw new Error(describeDeadEnd($ref));
    object = { ...target, ...beside };
  }
  return object;
}

export function describeDeadEnd(ref: string): string {
  if (ref.startsWith('#')) return `The reference ${quote(ref)} leads nowhere.`;
  const shown = quote(ref.replace(/\/\/[^/]*@/, '//').replace(/\?[^#]*/, ''));
  return `The reference ${shown} leads outside the document, and is not followed. Bundle the document into one file.`;
}

export function objectAt(value: Json | undefined): JsonObject {
  return mapOf<Json>(value);
}

export function asText(value: Json | undefined): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value).replace(/\r\n?/g, '\n').trim() : '';
}

async function readBytes(file: string): Promise<Buffer> {
  if (/^https?:\/\//i.test(file)) {
    throw new SkillError('INVALID_INPUT', 'A document is read from a file, not from a URL. Download it first.');
  }
  try {
    if ((await stat(file)).size <= MAX_BYTES) return await readFile(file);
  } catch (error) {
    throw new SkillError('INVALID_INPUT', `${file} cannot be read: ${messageOf(error)}.`);
  }
  throw new SkillError('TOO_LARGE', `${file} is over 64 MiB, the limit for an OpenAPI document.`);
}

function parse(file: string, bytes: Buffer): JsonObject {
  try {
    return objectAt(parseJson(new TextDecoder('utf-8', { fatal: true }).decode(bytes)) as Json);
  } catch {
    // JSON is YAML too, and that reader names the line of a fault.
    const { value, problems } = readYaml(file, bytes);
    const problem = problems.find(isError);
    if (problem) throw new SkillError('INVALID_INPUT', formatProblem(problem));
    return value ?? {};
  }
}
