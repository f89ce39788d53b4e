import { failed } from '../reply.js';
import type { Exchange, Reply } from '../route.js';
import type { StreamLine } from './wire.js';

/** A reader that falls this far behind loses logs and progress, so that it can neither slow the call nor fill memory. */
const MAX_UNSENT_BYTES = 1024 * 1024;

/** A call that fails before anything is streamed is answered as on the plain route, with its own status. */
export async function streamCall(exchange: Exchange): Promise<Reply | void> {
  const { runtime, caller, subject, body, cancellation, request, response } = exchange;
  const start = performance.now();
  let dropped = 0;

  const write = (line: StreamLine): void => {
    if (!response.headersSent) {
      response.writeHead(200, {
        'content-type': 'application/x-ndjson',
        'cache-control': 'no-store',
        'x-content-type-options': 'nosniff',
        // Or nginx holds the lines back.
        'x-accel-buffering': 'no',
      });
    }
    response.write(`${JSON.stringify(line)}\n`);
  };
  const offer = (line: StreamLine): void => {
    if (response.writableEnded || response.destroyed) return;
    if (response.writableLength > MAX_UNSENT_BYTES) dropped++;
    else write(line);
  };

  const result = await runtime.call({
    skill: subject,
    input: body.input ?? {},
    caller,
    idempotencyKey: request.headers['idempotency-key'] as string | undefined,
    cancellation,
    onProgress: (progress) => offer({ progress }),
    onLog: ({ level, message, skill, data }) =>
      offer({ log: { level, message, skill, data }, at_ms: Math.round(performance.now() - start) }),
  });
  if (!result.ok && !response.headersSent) return failed(result);
  if (dropped > 0) write({ dropped });
  write({ result });
  response.end();
}
