// A tool's result holds its output twice, as text and as `structuredContent`. The text is the output's JSON already, so
// it serves for both. The host wrote that text from the checked value: a guest's own bytes never reach a reply.
import type { CallToolResult, TextContent, Tool } from '@modelcontextprotocol/server';
import { cached } from '../../core/maps.js';

/** A shorter text costs less to write again than to look up. */
const MIN_REUSED_CHARS = 512;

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

/** As `JSON.stringify`, for a JSON-RPC message. */
export function messageJson(message: { result?: object }): string {
  const { tools } = (message.result ?? {}) as { tools?: Tool[] };
  if (tools && toolLists.has(tools)) return listJson(message, tools);
  if (!message.result || !forms.has(message.result)) return JSON.stringify(message);
  const { result, ...envelope } = message;
  return `${JSON.stringify(envelope).slice(0, -1)},"result":${resultJson(result as CallToolResult)}}`;
}

/** As `JSON.stringify`, for a tool's result. */
export function resultJson(result: CallToolResult): string {
  const form = forms.get(result);
  if (!form) return JSON.stringify(result);
  const { content, structuredContent: _output, ...rest } = result;
  const { text } = content[0] as TextContent;
  const quoted = JSON.stringify(text);
  const output = form.isText ? quoted : text;
  const structured = form.wraps ? `{"result":${output}}` : output;
  return `{"content":[{"type":"text","text":${quoted}}],"structuredContent":${structured},${JSON.stringify(rest).slice(1)}`;
}

function listJson({ result, ...envelope }: { result?: object }, tools: Tool[]): string {
  const rest = JSON.stringify({ ...result, tools: undefined }).slice(1, -1);
  const list = `{"tools":[${tools.map(toolJson).join(',')}]${rest && `,${rest}`}}`;
  return `${JSON.stringify(envelope).slice(0, -1)},"result":${list}}`;
}
