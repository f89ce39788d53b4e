import { buffer } from 'node:stream/consumers';
import type { ContentBlock } from '@modelcontextprotocol/server';
import { messageOf, SkillError } from '../../core/errors.js';
import { type FileInfo, isFileRef } from '../../core/file-ref.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { essenceOf } from '../../kinds/http/template/media-type.js';
import { Shape } from '../../schema/shape.js';
import { deliverFiles } from './file-delivery.js';
import type { Scope } from './scope.js';

/** Of all the files in one result. */
const INLINE_BYTES = 1024 * 1024;
const MAX_FILES = 32;
const MAX_SAVED_FILES = 1000;
/** A model provider refuses a whole conversation over an image of another type. */
const IMAGE_TYPES = new Set(['image/png', 'image/jpeg', 'image/gif', 'image/webp']);
const AUDIO_SINCE = '2025-03-26';
const BASE64 = /^[A-Za-z\d+/]+={0,2}$/;

/** Null for a schema that declares no media. */
const SHAPES = new WeakMap<JsonObject, Shape | null>();

export interface Extracted {
  /** The output, with a short note in place of each string that became a block. */
  rest: Json;
  blocks: ContentBlock[];
}

/** Takes out the strings to which `schema` gives a `contentMediaType`. */
export function extractMedia(
  output: Json,
  schema: JsonObject,
  callId: string,
  revision: string,
): Extracted | undefined {
  let root = SHAPES.get(schema);
  if (root === undefined) {
    root = JSON.stringify(schema).includes('"contentMediaType"') ? Shape.of(schema) : null;
    SHAPES.set(schema, root);
  }
  if (!root) return undefined;
  const blocks: ContentBlock[] = [];
  const visit = (value: Json, outer: Shape): Json => {
    const shape = narrowed(outer, value);
    if (shape.parts.length === 0) return value;
    if (Array.isArray(value)) return value.map((item, index) => visit(item, shape.child(index)));
    if (isObject(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item, shape.child(key))]));
    }
    const { contentMediaType: type, contentEncoding: encoding } = Object.assign({}, ...shape.parts) as JsonObject;
    if (typeof value !== 'string' || typeof type !== 'string' || isFileRef(value)) return value;
    const uri = `skillyard-result:${callId}/${blocks.length + 1}`;
    const block = inlineBlock({ uri, mimeType: type }, value, encoding, revision);
    return block ? `[attachment ${blocks.push(block)}: ${type}]` : value;
  };
  const rest = visit(output, root);
  root.validator.forget();
  return { rest, blocks };
}

/** A block for each of the caller's files that `output` refers to, and one that says where to get them. */
export async function fileBlocks(scope: Scope, output: Json, revision: string): Promise<ContentBlock[]> {
  const { runtime, caller, folder } = scope;
  const files: FileInfo[] = [];
  const blocks: ContentBlock[] = [];
  let room = INLINE_BYTES;
  for (const ref of refsIn(output, new Set(), folder ? MAX_SAVED_FILES : MAX_FILES)) {
    try {
      const file = await runtime.files.describe(caller, ref);
      if (files.push(file) > MAX_FILES) continue;
      const type = playableAs(file.type, revision);
      if (type && file.size <= room) {
        room -= file.size;
        const bytes = await buffer(await runtime.files.read(caller, ref));
        blocks.push({ type, mimeType: essenceOf(file.type), data: bytes.toString('base64') });
      } else {
        blocks.push(mention(file));
      }
    } catch (error) {
      // The call has succeeded, and the reference is in its text, whatever has become of the file.
      if (!(error instanceof SkillError))
        runtime.log({ level: 'warn', message: `Cannot read ${ref}: ${messageOf(error)}` });
    }
  }
  return blocks.concat(await deliverFiles(scope, files));
}

/** Adds the branch of each union that `value` takes. */
function narrowed(shape: Shape, value: Json): Shape {
  if (shape.unions.length === 0) return shape;
  const taken = shape.unions.flatMap(({ branches }) => branches.find((branch) => branch.accepts(value)) ?? []);
  return shape.shapeOf([...shape.parts, ...taken.flatMap((branch) => narrowed(branch, value).parts)]);
}

function inlineBlock(
  about: { uri: string; mimeType: string },
  value: string,
  encoding: Json | undefined,
  revision: string,
): ContentBlock | undefined {
  if (encoding === undefined) return { type: 'resource', resource: { ...about, text: value } };
  // Encoders often break lines, and clients refuse a whole result over a block that does not decode.
  const data = value.replace(/\s+/g, '');
  if (encoding !== 'base64' || data.length % 4 !== 0 || !BASE64.test(data)) return undefined;
  const type = playableAs(about.mimeType, revision);
  if (type) return { type, mimeType: essenceOf(about.mimeType), data };
  return { type: 'resource', resource: { ...about, blob: data } };
}

function playableAs(mediaType: string, revision: string): 'image' | 'audio' | undefined {
  const essence = essenceOf(mediaType);
  if (IMAGE_TYPES.has(essence)) return 'image';
  return essence.startsWith('audio/') && revision >= AUDIO_SINCE ? 'audio' : undefined;
}

/** Not a `resource_link`: LangChain hands its address to the model's provider as a URL to fetch. */
function mention({ ref, name, type, size }: FileInfo): ContentBlock {
  return { type: 'text', text: `${ref} is the file ${JSON.stringify(name)} (${type}, ${size} bytes).` };
}

function refsIn(value: Json, found: Set<string>, limit: number): Set<string> {
  if (found.size >= limit) return found;
  if (typeof value === 'object' && value !== null) for (const item of Object.values(value)) refsIn(item, found, limit);
  else if (isFileRef(value)) found.add(value);
  return found;
}
