import type { CallToolResult } from '@modelcontextprotocol/server';
import type { CallRequest, Progress } from '../../skill/call.js';
import type { Cancellation } from '../../skill/cancellation.js';
import { isObject } from '../../skill/json.js';
import type { CallResult } from '../../skill/result.js';
import { needsLegacyWrapper } from './list-tools.js';
import type { Era } from './protocol.js';
import type { Scope } from './scope.js';

export interface ToolCall {
  /** Those of a well-formed `tools/call`. */
  params: Record<string, unknown>;
  era: Era;
  cancellation: Cancellation | undefined;
  notify: (notification: ProgressNotification) => void;
}

interface ProgressNotification {
  method: 'notifications/progress';
  params: Record<string, unknown>;
}

/** Serves `tools/call`, on the direct path and behind the SDK alike. */
export async function callTool(scope: Scope, { params, era, cancellation, notify }: ToolCall): Promise<CallToolResult> {
  const { runtime, caller } = scope;
  const name = params.name as string;
  const meta = isObject(params._meta) ? params._meta : {};
  const wraps = era === 'legacy' && needsLegacyWrapper(runtime.skills.find(caller, name)?.manifest.output_schema);
  // The casts promise nothing: the runtime checks these values.
  const result = await runtime.call({
    skill: name,
    input: params.arguments ?? {},
    caller,
    idempotencyKey: (meta['skillyard/idempotency-key'] ?? undefined) as string | undefined,
    priority: (meta['skillyard/priority'] ?? undefined) as number | undefined,
    sessionId: (meta['skillyard/session-id'] ?? undefined) as string | undefined,
    traceparent: typeof meta.traceparent === 'string' ? meta.traceparent : scope.traceparent,
    cancellation,
    onProgress: meta.progressToken === undefined ? undefined : progressReporter(meta.progressToken, notify),
  });
  if (!result.ok) {
    const { code, message } = result.error;
    return { content: [{ type: 'text', text: `${code}: ${message}` }], isError: true, _meta: metaOf(result) };
  }
  const { output, degraded } = result;
  const content: CallToolResult['content'] = [
    { type: 'text', text: typeof output === 'string' ? output : JSON.stringify(output) },
  ];
  // Models are not shown `_meta`.
  if (degraded) content.push({ type: 'text', text: `This result is degraded: ${JSON.stringify(degraded)}` });
  const structuredContent = wraps || (era === 'legacy' && !isObject(output)) ? { result: output } : output;
  return { content, structuredContent, _meta: metaOf(result) };
}

function metaOf(result: CallResult): Record<string, unknown> {
  const meta: Record<string, unknown> = { 'skillyard/call-id': result.call_id };
  if (result.repairs) meta['skillyard/repairs'] = result.repairs;
  if (result.replayed) meta['skillyard/replayed'] = true;
  if (!result.ok) meta['skillyard/error'] = result.error;
  else if (result.degraded) meta['skillyard/degraded'] = result.degraded;
  return meta;
}

/** The protocol says that progress only rises, while a retried attempt counts from the start again. */
function progressReporter(progressToken: unknown, notify: ToolCall['notify']): CallRequest['onProgress'] {
  let highest = -Infinity;
  return ({ done, total, message }: Progress) => {
    if (done <= highest) return;
    highest = done;
    notify({ method: 'notifications/progress', params: { progressToken, progress: done, total, message } });
  };
}
