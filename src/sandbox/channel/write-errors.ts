import type { Duplex } from 'node:stream';

type Done = (error?: Error | null) => void;

/**
 * Sends a stream's write errors to `onError`, and keeps it open for reading. Node would destroy it, and with it what
 * the peer wrote before it went away.
 */
export function divertWriteErrors(stream: Duplex, onError: (error: Error) => void): void {
  const diverted =
    (done: Done): Done =>
    (error) => {
      if (error) onError(error);
      done();
    };
  const [write, writev] = [stream._write.bind(stream), stream._writev?.bind(stream)];
  stream._write = (chunk, encoding, done) => write(chunk, encoding, diverted(done));
  if (writev) stream._writev = (chunks, done) => writev(chunks, diverted(done));
}
