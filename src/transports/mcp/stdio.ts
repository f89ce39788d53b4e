import { messageOf, SkillError } from '../../core/errors.js';
import { FREE_BYTES } from '../../core/large-values/byte-budget.js';
import { LargeLines } from './large-lines.js';
import { idOfLine, LineReader } from '../../core/line-reader.js';
import { LineWriter } from './line-writer.js';
import { maxMessageBytes, parseMessage, tooLargeMessage } from './message.js';
import { INVALID_REQUEST, PARSE_ERROR, refusal } from './protocol.js';
import { MAX_RESULT_BYTES } from './reply-size.js';
import type { Scope } from './scope.js';
import { StdioConnection } from './stdio-connection.js';

/** Answers that may pile up unread before we stop reading requests. */
const MAX_BACKLOG_BYTES = 64 * 1024 * 1024;

/** Serves MCP on stdin and stdout. Resolves when stdin has ended and every request received has its answer written. */
export async function serveMcpStdio(given: Scope): Promise<void> {
  const scope = { ...given, maxResultBytes: MAX_RESULT_BYTES };
  const { runtime } = scope;
  const { stdin, stdout } = process;
  const writer = new LineWriter(stdout);
  const connection = new StdioConnection(scope, writer);
  const large = new LargeLines(scope, connection);
  const adjustFlow = (): void => {
    if (stdout.writableLength > MAX_BACKLOG_BYTES || large.isFull) stdin.pause();
    else stdin.resume();
  };
  const refuse = (line: Buffer, error: unknown): void => {
    if (error instanceof SkillError)
      writer.write(refusal(idOfLine(line), INVALID_REQUEST, `${error.code}: ${error.message}`));
    else if (line.toString().trim() !== '')
      writer.write(refusal(undefined, PARSE_ERROR, `Each line must be JSON in UTF-8: ${messageOf(error)}`));
  };
  const reader = new LineReader({
    maxBytes: () => maxMessageBytes(runtime.settings),
    onTooLong: (id) => writer.write(refusal(id, INVALID_REQUEST, `TOO_LARGE: ${tooLargeMessage(runtime.settings)}`)),
    onLine(line) {
      if (line.length > FREE_BYTES)
        return void large
          .add(line)
          .catch((error: unknown) => refuse(line, error))
          .then(adjustFlow);
      let message: unknown;
      try {
        message = parseMessage(line);
      } catch (error) {
        return refuse(line, error);
      }
      large.noteCancellation(message);
      connection.receive(message);
    },
  });
  const unsubscribe = runtime.skills.onChange(() => connection.notifyListChanged());

  await new Promise<void>((resolve) => {
    stdin.on('data', (chunk: Buffer) => {
      reader.push(chunk);
      adjustFlow();
    });
    stdin.on('end', () => reader.endLine());
    for (const event of ['end', 'close', 'error']) stdin.on(event, () => resolve());
    stdout.on('drain', adjustFlow);
    stdout.on('error', () => {
      large.disconnect();
      connection.disconnect();
      stdin.destroy();
    });
  });
  unsubscribe();
  await large.allPassed();
  await connection.close();
  await writer.finish();
}
