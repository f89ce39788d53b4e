import { messageOf } from '../../skill/errors.js';
import { LineReader } from './line-reader.js';
import { LineWriter } from './line-writer.js';
import { maxMessageBytes, parseMessage, tooLargeMessage } from './message.js';
import { INVALID_REQUEST, PARSE_ERROR, refusal } from './protocol.js';
import type { Scope } from './scope.js';
import { StdioConnection } from './stdio-connection.js';

/** Answers that may pile up unread before we stop reading requests. */
const MAX_BACKLOG_BYTES = 64 * 1024 * 1024;

/** Serves MCP on stdin and stdout. Resolves when stdin has ended and every request received has its answer written. */
export async function serveMcpStdio(scope: Scope): Promise<void> {
  const { runtime } = scope;
  const { stdin, stdout } = process;
  const writer = new LineWriter(stdout);
  const connection = new StdioConnection(scope, writer);
  const reader = new LineReader({
    maxBytes: () => maxMessageBytes(runtime.settings),
    onTooLong: (id) => writer.write(refusal(id, INVALID_REQUEST, `TOO_LARGE: ${tooLargeMessage(runtime.settings)}`)),
    onLine(line) {
      let message: unknown;
      try {
        message = parseMessage(line);
      } catch (error) {
        if (line.toString().trim() === '') return;
        return writer.write(refusal(undefined, PARSE_ERROR, `Each line must be JSON in UTF-8: ${messageOf(error)}`));
      }
      connection.receive(message);
    },
  });
  const unsubscribe = runtime.skills.onChange(() => connection.notifyListChanged());

  await new Promise<void>((resolve) => {
    stdin.on('data', (chunk: Buffer) => {
      reader.push(chunk);
      if (stdout.writableLength > MAX_BACKLOG_BYTES) stdin.pause();
    });
    stdin.on('end', () => reader.endLine());
    for (const event of ['end', 'close', 'error']) stdin.on(event, () => resolve());
    stdout.on('drain', () => stdin.resume());
    stdout.on('error', () => {
      connection.disconnect();
      stdin.destroy();
    });
  });
  unsubscribe();
  await connection.close();
  await writer.finish();
}
