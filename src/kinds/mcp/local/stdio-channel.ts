import type { Readable, Writable } from 'node:stream';
import { LineReader } from '../../../core/line-reader.js';
import type { Channel, Receiver } from '../connection.js';

/** The code of the error that stands in for a reply which is too long to keep. */
export const REPLY_TOO_LONG = 'skillyard/too-long';

const MAX_MESSAGE_STARTS = 8;

export interface Stdio {
  stdin: Writable;
  stdout: Readable;
  maxBytes: number;
  /** Takes whatever is no message. */
  onText: (text: string) => void;
  close: () => Promise<void>;
}

/** One message a line. Servers also print banners and debugging there, with or without a line end. */
export function stdioChannel({ stdin, stdout, maxBytes, onText, close }: Stdio, receiver: Receiver): Channel {
  const take = (line: string): void => {
    if (receiver.receive(line)) return;
    let at = line.indexOf('{"', 1);
    for (let tries = 0; at !== -1 && tries < MAX_MESSAGE_STARTS; tries++) {
      if (receiver.receive(line.slice(at))) return onText(`${line.slice(0, at)}\n`);
      at = line.indexOf('{"', at + 1);
    }
    onText(`${line}\n`);
  };
  const reader = new LineReader({
    maxBytes: () => maxBytes,
    onLine: (line) => take(line.toString()),
    onTooLong(id) {
      if (id === undefined) onText(`A line of more than ${maxBytes} bytes (limits.output_bytes) was dropped.\n`);
      else receiver.receive(JSON.stringify({ jsonrpc: '2.0', id, error: { code: REPLY_TOO_LONG } }));
    },
  });
  stdout.on('data', (chunk: Buffer) => reader.push(chunk)).once('end', () => reader.endLine());
  // The end of the process is reported by whoever watches it.
  stdin.on('error', () => {});
  return { send: (text) => void stdin.write(`${text}\n`), close };
}
