import type { CallToolResult } from '@modelcontextprotocol/server';
import type { ErrorBody } from '../../core/errors.js';
import { isObject, textOf } from '../../core/json.js';
import { knownJson } from '../../core/large-values/known-json.js';
import type { CallResult } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import { isTooLarge, moveToFile } from './large-result.js';
import { needsLegacyWrapper } from './list-tools.js';
import { extractMedia, fileBlocks } from './media.js';
import { reuseText } from './message-json.js';
import { MODERN_REVISION } from './protocol.js';
import type { Scope } from './scope.js';
import { USE_THE_OTHER_TOOL } from './search-tools.js';
import { NOTES, toolOutputSchema } from './tool-schemas.js';

/** A call's result as MCP carries it. `listed` is the version whose schema the client was shown. */
export function toolResult(
  scope: Scope,
  result: CallResult,
  listed: Skill | undefined,
  revision: string,
): CallToolResult | Promise<CallToolResult> {
  const schema = listed?.manifest.output_schema;
  const wraps = result.ok && revision !== MODERN_REVISION && (!isObject(result.output) || needsLegacyWrapper(schema));
  const show = (reply: CallToolResult): CallToolResult => showAllToModel(reply, listed);
  const fit = (reply: CallToolResult): CallToolResult | Promise<CallToolResult> =>
    isTooLarge(scope, reply) ? moveToFile(scope, reply, result, { revision, schema, wraps }).then(show) : show(reply);
  if (!result.ok) return fit(failedResult(result.error, metaOf(result)));
  const { output, degraded, version } = result;
  const ran =
    listed?.version === version ? listed : scope.runtime.skills.find(scope.caller, `${result.skill}@${version}`);
  const declared = ran?.manifest.output_schema;
  const media = declared && extractMedia(output, declared, result.call_id, revision);
  const shown = media ? media.rest : output;
  const text = knownJson(shown) ?? textOf(shown);
  const content: CallToolResult['content'] = [{ type: 'text', text }];
  // Models are not shown `_meta`.
  if (degraded) content.push({ type: 'text', text: `This result is degraded: ${JSON.stringify(degraded)}` });
  const plain = {
    content: media ? content.concat(media.blocks) : content,
    structuredContent: wraps ? { result: output } : output,
    _meta: metaOf(result),
  };
  if (!media && !degraded) reuseText(plain, text, { isText: typeof output === 'string', wraps });
  if (!text.includes('skillyard-file:')) return fit(plain);
  return fileBlocks(scope, output, revision).then((blocks) => fit({ ...plain, content: plain.content.concat(blocks) }));
}

/**
 * Codex and Claude Code show their model only `structuredContent` where there is any. So it repeats the text blocks that
 * follow the output, and gives way to what it cannot hold, such as an image.
 */
function showAllToModel(reply: CallToolResult, listed: Skill | undefined): CallToolResult {
  if (reply.content.length === 1 || reply.structuredContent === undefined) return reply;
  const { structuredContent: output, ...rest } = reply;
  const added = reply.content.slice(1);
  const notes = added.flatMap((block) => (block.type === 'text' ? [block.text] : []));
  const promised = listed !== undefined && toolOutputSchema(listed) !== undefined;
  if (!promised && (notes.length < added.length || !isObject(output))) {
    return { ...rest, _meta: { ...reply._meta, 'skillyard/output': output } };
  }
  return isObject(output) && notes.length > 0 ? { ...reply, structuredContent: { ...output, [NOTES]: notes } } : reply;
}

export function failedResult(error: ErrorBody, meta: Record<string, unknown> = {}): CallToolResult {
  const advice = error.code === 'FORBIDDEN' && error.details.cause === 'side_effect' ? ` ${USE_THE_OTHER_TOOL}` : '';
  const text = `${error.code}: ${error.message}${advice}`;
  return { content: [{ type: 'text', text }], isError: true, _meta: { ...meta, 'skillyard/error': error } };
}

function metaOf(result: CallResult): Record<string, unknown> {
  const meta: Record<string, unknown> = { 'skillyard/call-id': result.call_id };
  if (result.repairs) meta['skillyard/repairs'] = result.repairs;
  if (result.replayed) meta['skillyard/replayed'] = true;
  if (result.ok && result.degraded) meta['skillyard/degraded'] = result.degraded;
  return meta;
}
