import { Duplex } from 'node:stream';

/** Unlike with `duplexPair`, closing one end is noticed at the other, as with a socket. */
export function streamPair(): [client: Duplex, server: Duplex] {
  const resume: ((() => void) | undefined)[] = [];
  const end = (own: 0 | 1): Duplex => {
    const other = (): Duplex => pair[own === 0 ? 1 : 0];
    return new Duplex({
      read() {
        const done = resume[own];
        resume[own] = undefined;
        done?.();
      },
      write(chunk: Buffer, _, done) {
        // On a later turn, since TLS cannot take an answer in the middle of a write.
        setImmediate(() => {
          if (other().destroyed || other().push(chunk)) done();
          else resume[1 - own] = done;
        });
      },
      final(done) {
        other().push(null);
        done();
      },
      destroy(error, done) {
        if (own === 0) other().destroy();
        else if (!this.writableFinished)
          other().destroy(Object.assign(new Error('ECONNRESET'), { code: 'ECONNRESET' }));
        done(error);
      },
    }).on('error', () => {});
  };
  const pair: [Duplex, Duplex] = [end(0), end(1)];
  return pair;
}
