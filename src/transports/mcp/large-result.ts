import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/server';
import { messageOf } from '../../core/errors.js';
import type { FileInfo } from '../../core/file-ref.js';
import type { Json, JsonObject } from '../../core/json.js';
import { isLarge } from '../../core/large-values/turns.js';
import type { CallResult } from '../../core/result.js';
import { extensionOf } from '../../files/media-types.js';
import { Shape } from '../../schema/shape.js';
import { excerpt, shorten } from './excerpt.js';
import { fileBlocks } from './media.js';
import { isLongerThan } from './message-json.js';
import { bytesOf } from './reply-size.js';
import type { Scope } from './scope.js';

export interface ResultForm {
  revision: string;
  /** The output schema that the client was shown, and may check `structuredContent` against. */
  schema: JsonObject | undefined;
  /** `structuredContent` holds the output under `result`. */
  wraps: boolean;
}

const EXCERPT_CHARS = 16_000;
const MAX_ATTACHMENTS = 32;
/** Tried in turn, until the output is small enough and still follows its schema. */
const CUTS = [
  { chars: EXCERPT_CHARS, items: Infinity },
  { chars: EXCERPT_CHARS, items: 100 },
  { chars: Infinity, items: 100 },
  { chars: 1000, items: 5 },
  { chars: Infinity, items: 1 },
];
const MAX_SHORTENED_BYTES = 1024 * 1024;

export function isTooLarge({ maxResultBytes }: Scope, reply: CallToolResult): boolean {
  return maxResultBytes !== undefined && isLarge(reply) && isLongerThan(reply, maxResultBytes);
}

/** Keeps the whole of an output or error as a file, and gives a reply that the client can read. */
export async function moveToFile(
  scope: Scope,
  reply: CallToolResult,
  result: CallResult,
  form: ResultForm,
): Promise<CallToolResult> {
  const whole = (result.ok ? result.output : result.error) as Json;
  const isText = typeof whole === 'string';
  const bytes = Buffer.from(isText ? whole : JSON.stringify(whole));
  const name = `${result.ok ? 'result' : 'error'}-${result.call_id}`;
  const kept = await keep(scope, name, isText ? 'text/plain' : 'application/json', bytes);
  const where = typeof kept === 'string' ? `The whole could not be kept: ${kept}` : `The whole is the file ${kept.ref}`;
  const refs = typeof kept === 'string' ? [] : [kept.ref];
  const notice = `This ${result.ok ? 'result' : 'error'} has ${bytes.length} bytes, too many for one message, so its text is an excerpt. ${where}`;

  const content: ContentBlock[] = [];
  let attachments = 0;
  for (const block of reply.content) {
    if (block.type === 'text') content.push({ ...block, text: excerpt(block.text, EXCERPT_CHARS, where) });
    // The others are in the whole, like every string of the output.
    else if (block.type !== 'resource_link' && ++attachments <= MAX_ATTACHMENTS) {
      const file = isLarge(block) ? await keep(scope, `${name}-${attachments}`, ...contentOf(block)) : undefined;
      if (file === undefined) content.push(block);
      else if (typeof file !== 'string') refs.push(file.ref);
    }
  }
  content.push({ type: 'text', text: notice }, ...(await fileBlocks(scope, refs, form.revision)));
  const truncated = { ref: refs[0], size: bytes.length };
  const _meta = { ...reply._meta, 'skillyard/truncated': truncated };
  // The attachments that were small one by one may be too many together.
  const fitting = isTooLarge(scope, { content, _meta: { room: ' '.repeat(MAX_SHORTENED_BYTES) } })
    ? content.filter(({ type }) => type === 'text')
    : content;
  if (!result.ok) {
    const { message, details } = result.error;
    const error = {
      ...result.error,
      message: excerpt(message, EXCERPT_CHARS, where),
      details: isLarge(details) ? {} : details,
    };
    return { content: fitting, isError: true, _meta: { ..._meta, 'skillyard/error': error } };
  }

  // A program gets the exact output wherever one copy of it fits.
  const once = { content: fitting, structuredContent: reply.structuredContent, _meta };
  if (!isTooLarge(scope, once)) return once;
  const stand = form.schema
    ? shortenWithin(form.schema, whole, where)
    : { truncated: true, ...truncated, excerpt: excerpt(bytes.toString(), EXCERPT_CHARS, where) };
  if (stand === undefined) {
    // Clients take a result without structured content only as an error.
    const text =
      'The call succeeded, so do not repeat it. It is marked as an error only because no excerpt follows the output schema.';
    return { content: [{ type: 'text', text }, ...fitting], isError: true, _meta };
  }
  return {
    content: [...fitting, { type: 'text', text: 'The structured content is cut short too.' }],
    structuredContent: form.wraps ? { result: stand } : stand,
    _meta: { ..._meta, 'skillyard/truncated': { ...truncated, structured: true } },
  };
}

function shortenWithin(schema: JsonObject, output: Json, note: string): Json | undefined {
  const shape = Shape.of(schema);
  for (const cut of CUTS) {
    const short = shorten(output, cut, note);
    if (bytesOf(short) <= MAX_SHORTENED_BYTES && shape.accepts(short)) return short;
  }
  return undefined;
}

/** Gives the reason where it cannot. */
function keep({ runtime, caller }: Scope, stem: string, type: string, bytes: Buffer): Promise<FileInfo | string> {
  return runtime.files
    .store(caller, { name: stem + extensionOf(type), type, size: bytes.length }, bytes)
    .catch(messageOf);
}

function contentOf(block: Exclude<ContentBlock, { type: 'text' | 'resource_link' }>): [type: string, bytes: Buffer] {
  if (block.type !== 'resource') return [block.mimeType, Buffer.from(block.data, 'base64')];
  const { resource } = block;
  return [
    resource.mimeType ?? '',
    'text' in resource ? Buffer.from(resource.text) : Buffer.from(resource.blob, 'base64'),
  ];
}
