import type { IncomingMessage } from 'node:http';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { SkillError } from '../../../core/errors.js';

/** Of one message. A result may carry files as base64, so this lies above the limit on outputs. */
const MAX_LENGTH = 64 * 1024 * 1024;

export function isEventStream({ statusCode, headers }: IncomingMessage): boolean {
  return statusCode === 200 && /^text\/event-stream/i.test(headers['content-type'] ?? '');
}

/** Resolves when the stream ends, cleanly or not. */
export async function readEvents(
  reply: IncomingMessage,
  onEvent: (event: EventSourceMessage) => void,
  onRetry?: (waitMs: number) => void,
): Promise<void> {
  let unfinished = 0;
  const parser = createParser({
    onEvent(event) {
      unfinished = 0;
      onEvent(event);
    },
    onComment: () => (unfinished = 0),
    onRetry,
  });
  for await (const text of chunksOf(reply)) {
    if ((unfinished += text.length) > MAX_LENGTH) throw tooLarge();
    parser.feed(text);
  }
}

/** As much as came. */
export async function readText(reply: IncomingMessage): Promise<string> {
  let whole = '';
  for await (const text of chunksOf(reply)) {
    if ((whole += text).length > MAX_LENGTH) throw tooLarge();
  }
  return whole;
}

/** The start of an error's text. A web page says nothing that its status does not. */
export function excerptOf(text: string): string {
  return /^\s*</.test(text) ? '' : text.slice(0, 300).replace(/\s+/g, ' ').trim();
}

async function* chunksOf(reply: IncomingMessage): AsyncIterable<string> {
  try {
    yield* reply.setEncoding('utf8') as AsyncIterable<string>;
  } catch {
    // The reader finds that the answer is missing.
  }
}

function tooLarge(): SkillError {
  return new SkillError('TOO_LARGE', `The server sent a message of more than ${MAX_LENGTH} characters.`);
}
