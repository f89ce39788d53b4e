// A tool's result holds its output twice, as text and as `structuredContent`. The text is the output's JSON already, so
// it serves for both.
import type { CallToolResult, TextContent, Tool } from '@modelcontextprotocol/server';
import { cached } from '../../core/maps.js';
import { BACKSLASH, QUOTE } from '../../schema/parse-json.js';
import { offHeap } from './message.js';
import { bytesOf } from './reply-size.js';

/** A shorter text costs less to write again than to look up. */
const MIN_REUSED_CHARS = 512;
/** More than the punctuation and names around a result's two copies take. */
const AROUND_BYTES = 128;

interface OutputForm {
  /** The output is a string, and so its text is not JSON. */
  isText: boolean;
  /** `structuredContent` holds the output under `result`. */
  wraps: boolean;
}

/** A result that was made from one of these is not in the map, and is written in full. */
const forms = new WeakMap<object, OutputForm>();

/** For a result with `_meta`, whose only block is `text`, which is `textOf` the output in its `structuredContent`. */
export function reuseText(result: CallToolResult, text: string, form: OutputForm): void {
  if (text.length >= MIN_REUSED_CHARS) forms.set(result, form);
}

const toolTexts = new WeakMap<Tool, string>();
const toolLists = new WeakSet<Tool[]>();

/** As `JSON.stringify`, for a tool that never changes. */
export function toolJson(tool: Tool): string {
  return cached(toolTexts, tool, () => JSON.stringify(tool));
}

/** For the `tools` of a result, which are listed again and again, and none of which ever changes. */
export function reuseToolTexts(tools: Tool[]): void {
  toolLists.add(tools);
}

/** The JSON of a JSON-RPC message, between `before` and `after`. What is long comes as bytes. */
export function encodeMessage(
  message: { jsonrpc?: string; result?: object },
  before = '',
  after = '',
): string | Buffer {
  const { tools } = (message.result ?? {}) as { tools?: Tool[] };
  if (tools && toolLists.has(tools)) return offHeap(before + listJson(message, tools) + after);
  const form = message.result && forms.get(message.result);
  if (!form) return offHeap(before + JSON.stringify(message) + after);
  const { result, ...envelope } = message;
  const { content, structuredContent: _output, ...rest } = result as CallToolResult;
  const { text } = content[0] as TextContent;
  const head = `${before}${JSON.stringify(envelope).slice(0, -1)},"result":{"content":[{"type":"text","text":`;
  const middle = `}],"structuredContent":${form.wraps ? '{"result":' : ''}`;
  const tail = `${form.wraps ? '}' : ''},${JSON.stringify(rest).slice(1)}}${after}`;
  if (!form.isText) return withJsonTwice(head, text, middle, tail);
  const quoted = JSON.stringify(text);
  return offHeap(head + quoted + middle + quoted + tail);
}

/** Whether a message that holds only this result takes more bytes than this. */
export function isLongerThan(result: CallToolResult, maxBytes: number): boolean {
  const form = forms.get(result);
  if (form?.isText === false) {
    const { content, structuredContent: _output, ...rest } = result;
    // At worst, escapes double the first of the two copies.
    if (Buffer.byteLength((content[0] as TextContent).text) * 3 + bytesOf(rest) + AROUND_BYTES <= maxBytes)
      return false;
  }
  return Buffer.byteLength(encodeMessage({ jsonrpc: '2.0', result })) > maxBytes;
}

/** Writes `json` as a string, and then as it is. On Node 20, `JSON.stringify` takes twice as long to quote it. */
function withJsonTwice(head: string, json: string, middle: string, tail: string): Buffer {
  const source = Buffer.from(json);
  const bytes = Buffer.allocUnsafe(source.length * 3 + Buffer.byteLength(`${head}""${middle}${tail}`));
  let at = bytes.write(`${head}"`);
  at = copyEscaped(source, bytes, at);
  at += bytes.write(`"${middle}`, at);
  at += source.copy(bytes, at);
  return bytes.subarray(0, at + bytes.write(tail, at));
}

/** Compact JSON has no control characters, so only these two need an escape. Gives the end of what it wrote. */
function copyEscaped(source: Buffer, target: Buffer, start: number): number {
  let at = start;
  for (let index = 0; index < source.length; index++) {
    const code = source[index] as number;
    if (code === QUOTE || code === BACKSLASH) target[at++] = BACKSLASH;
    target[at++] = code;
  }
  return at;
}

function listJson({ result, ...envelope }: { result?: object }, tools: Tool[]): string {
  const rest = JSON.stringify({ ...result, tools: undefined }).slice(1, -1);
  const list = `{"tools":[${tools.map(toolJson).join(',')}]${rest && `,${rest}`}}`;
  return `${JSON.stringify(envelope).slice(0, -1)},"result":${list}}`;
}
