import { Transform } from 'node:stream';

export interface Rewriter {
  rewrite(text: string): string;
  /** How much of a text can be rewritten and passed on, whatever follows it. */
  settled(text: string): number;
}

/** Holds back only an end that may be the start of a word to replace, so a stream stays a stream. */
export function rewriting(rewriter: Rewriter): Transform {
  let held = '';
  const bytes = (text: string): Buffer | undefined =>
    text ? Buffer.from(rewriter.rewrite(text), 'latin1') : undefined;
  return new Transform({
    transform(chunk: Buffer, _, done) {
      const text = held + chunk.toString('latin1');
      const end = rewriter.settled(text);
      held = text.slice(end);
      done(null, bytes(text.slice(0, end)));
    },
    flush: (done) => done(null, bytes(held)),
  });
}
