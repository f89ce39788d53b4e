import { createReadStream } from 'node:fs';
import { messageOf, SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { parseJson } from '../../schema/parse-json.js';
import { exposeRounding } from '../../schema/rounded-integers.js';
import { UsageError } from './usage.js';

/** Reads an option's value: JSON text, `@FILE`, or `-` for stdin. Gives undefined for a blank value. */
export async function readJsonOption(flag: string, value: string, maxBytes: number): Promise<Json | undefined> {
  const file = value.startsWith('@') ? value.slice(1) : undefined;
  const inline = file === undefined && value !== '-';
  const source = inline ? flag : `${flag} ${value}`;
  const text = (inline ? value : decode(await readBytes(file, source, maxBytes), source)).trim();
  if (text === '' && inline) return undefined;
  // A failed export or pipe leaves nothing, and the skill must not then run on its defaults.
  if (text === '') throw new UsageError(`${source} is empty. If that is meant, leave out ${flag}.`);
  try {
    return parseJson(flag === '--input' ? exposeRounding(text) : text) as Json;
  } catch (error) {
    const fix = inline ? ' Put JSON in single quotes, or name a file as @FILE.' : '';
    throw new UsageError(`${source} is not valid JSON: ${messageOf(error)}.${fix}`);
  }
}

async function readBytes(file: string | undefined, source: string, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    const stream: AsyncIterable<Buffer> = file === undefined ? process.stdin : createReadStream(file);
    for await (const chunk of stream) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new UsageError(`${source} cannot be read: ${messageOf(error)}`);
  }
  if (size > maxBytes) {
    const message = `${source} is over the limit of ${maxBytes} bytes. Send less, or raise it under "limits" in skillyard.yaml.`;
    throw new SkillError('TOO_LARGE', message, { details: { max_bytes: maxBytes } });
  }
  return Buffer.concat(chunks);
}

function decode(bytes: Buffer, source: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new UsageError(`${source} is not UTF-8 text. Save it as UTF-8.`);
  }
}
