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
import { LinkedFiles } from './linked-files.js';

const MAX_BYTES = 64 * 1024 * 1024;
const MAX_HOPS = 32;

export interface ApiDocument {
  root: JsonObject;
  files: LinkedFiles;
  /** 3.2 only adds to 3.1, and is read as that. */
  version: '2.0' | '3.0' | '3.1';
  title: string;
}

export async function readDocument(file: string): Promise<ApiDocument> {
  const bytes = await readBytes(file);
  const root = parseShallow(file, bytes);
  const stated = asText(root.openapi ?? root.swagger);
  const version = /^2(\.0)?$/.test(stated)
    ? '2.0'
    : /^3($|\.0)/.test(stated)
      ? '3.0'
      : /^3\.[12]($|\.)/.test(stated) && '3.1';
  const files = new LinkedFiles(file, MAX_BYTES - bytes.length, parseShallow);
  if (version) return { root, files, version, title: asText(objectAt(root.info).title) };
  const found = stated ? `says that it is OpenAPI ${quote(stated)}` : 'has no "openapi" or "swagger" key';
  throw new SkillError('INVALID_INPUT', `${file} ${found}. Give a document in OpenAPI 2.0, 3.0, 3.1 or 3.2.`);
}

/** What a reference leads to, in the document or in a file beneath its folder. */
export function lookUp({ root, files }: ApiDocument, ref: string): Json | undefined {
  const [, path = '', fragment = ''] = /^([^#]*)(.*)$/s.exec(ref) ?? [];
  const file = path === '' ? root : files.get(path);
  if (typeof file === 'string') return undefined;
  if (path !== '' && fragment.length <= 1) return file;
  try {
    return fragment.startsWith('#/') ? valueAt(file, pointerSteps(fragment)) : undefined;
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
    if (!isObject(target)) throw new Error(describeDeadEnd(document, $ref));
    object = { ...target, ...beside };
  }
  return object;
}

/** As `resolve`, but a reference that leads nowhere stays as it is. */
export function tryResolve(document: ApiDocument, value: Json | undefined): JsonObject {
  try {
    return resolve(document, value);
  } catch {
    return objectAt(value);
  }
}

export function describeDeadEnd({ files }: ApiDocument, ref: string): string {
  const [path] = ref.split('#');
  const file = path ? files.get(path) : undefined;
  const shown = quote(ref.replace(/\/\/[^/]*@/, '//').replace(/\?[^#]*/, ''));
  return `The reference ${shown} ${typeof file === 'string' ? file : 'leads nowhere'}.`;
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

function parseShallow(file: string, bytes: Buffer): JsonObject {
  const root = parse(file, bytes);
  if (!nestsDeeper(root, MAX_DEPTH)) return root;
  throw new SkillError('TOO_LARGE', `${file} cannot be read: ${TOO_DEEP}. Move deep schemas behind a $ref.`);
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
