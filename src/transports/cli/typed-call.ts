import type { CallRequest } from '../../core/call.js';
import { Cancellation } from '../../core/cancellation.js';
import type { Json } from '../../core/json.js';
import type { CallResult } from '../../core/result.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Invocation } from './invocation.js';
import { stopRequested } from './signals.js';

/** Shows the call's progress, and cancels it at Ctrl-C. */
export function callAttended({ terminal }: Invocation, runtime: Runtime, request: CallRequest): Promise<CallResult> {
  const cancellation = new Cancellation();
  void stopRequested().then(() => cancellation.cancel('cancelled'));
  return runtime.call({
    ...request,
    cancellation,
    onProgress: (progress) => terminal.progress(request.skill, progress),
  });
}

/** Stores the file behind each `@PATH`, and puts its reference there. Only for a value that the person typed. */
export async function storeNamed(invocation: Invocation, runtime: Runtime, value: Json): Promise<Json> {
  if (Array.isArray(value)) {
    const stored: Json[] = [];
    for (const item of value) stored.push(await storeNamed(invocation, runtime, item));
    return stored;
  }
  if (typeof value !== 'string' || !value.startsWith('@')) return value;
  const { storeFile } = await import('./store-file.js');
  const reuse = invocation.command.getOptionValue('idempotencyKey') !== undefined;
  return (await storeFile(runtime, invocation.caller, value.slice(1), { reuse })).ref;
}
