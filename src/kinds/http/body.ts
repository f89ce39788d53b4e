import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import type { Caller } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import { isObject, type Json } from '../../core/json.js';
import type { Files } from '../../files/files.js';
import { isContainer } from '../../schema/values.js';
import { exactJson, exactText } from './template/digits.js';
import { joinPairs } from './template/request.js';
import { writePairs } from './template/styles.js';
import type { HttpTemplate } from './template/template.js';

/** It can be sent more than once: a file is opened when its turn comes. */
export interface Body {
  type: string;
  size: number;
  chunks: (Buffer | (() => Promise<Readable>))[];
}

export interface Uploads {
  files: Files;
  caller: Caller;
  /** The references that the input holds where its schema says `format: file`. */
  refs: ReadonlySet<string>;
}

export async function writeBody(
  http: HttpTemplate,
  filled: Json | undefined,
  uploads: Uploads,
): Promise<Body | undefined> {
  const { kind, value: written } = http.body ?? {};
  const value = filled === undefined && isObject(written) ? {} : filled;
  if (value === undefined) return undefined;
  if (kind === 'json') return ofText(exactJson(value), 'application/json');
  if (value === null) return undefined;
  if (kind === 'body') return contentOf(value, uploads);
  if (!isObject(value)) throw new SkillError('INVALID_INPUT', 'The body is a form, so it must be an object of fields.');
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  if (kind === 'multipart') return writeMultipart(fields, http, uploads);
  const taken = new Set(Object.keys(isObject(written) ? written : value));
  const pairs = fields.flatMap(([name, field]) => {
    const styling = http.encoding.find((each) => each.name === name) ?? { style: 'form', explode: true };
    return joinPairs(name, writePairs(name, field, styling), taken);
  });
  return ofText(pairs.join('&'), 'application/x-www-form-urlencoded');
}

async function writeMultipart(fields: [string, Json][], { encoding }: HttpTemplate, uploads: Uploads): Promise<Body> {
  const boundary = `skillyard-${randomUUID()}`;
  const parts: Body[] = [];
  for (const [name, field] of fields) {
    const stated = encoding.find((each) => each.name === name)?.contentType;
    for (const item of Array.isArray(field) && !stated?.includes('json') ? field : [field]) {
      if (item === null) continue;
      const content = await contentOf(item, uploads);
      const filename = content.name === undefined ? '' : `; filename=${quoted(content.name)}`;
      // Some servers take any part with a type for a file.
      const type = stated ?? (filename || isContainer(item) ? content.type : undefined);
      const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}${filename}\r\n`;
      parts.push(ofText(`${head}${type ? `Content-Type: ${type}\r\n` : ''}\r\n`), content, ofText('\r\n'));
    }
  }
  parts.push(ofText(`--${boundary}--\r\n`));
  return {
    type: `multipart/form-data; boundary=${boundary}`,
    size: parts.reduce((sum, { size }) => sum + size, 0),
    chunks: parts.flatMap(({ chunks }) => chunks),
  };
}

async function contentOf(value: Json, { files, caller, refs }: Uploads): Promise<Body & { name?: string }> {
  if (isContainer(value)) return ofText(exactJson(value), 'application/json');
  if (typeof value !== 'string' || !refs.has(value)) return ofText(exactText(value));
  const { name, type, size } = await files.describe(caller, value);
  return { name, type, size, chunks: [() => files.read(caller, value)] };
}

export function ofText(text: string, type = 'text/plain; charset=utf-8'): Body {
  const bytes = Buffer.from(text);
  return { type, size: bytes.length, chunks: [bytes] };
}

function quoted(name: string): string {
  return `"${name.replace(/["\\\r\n]/g, encodeURIComponent)}"`;
}
