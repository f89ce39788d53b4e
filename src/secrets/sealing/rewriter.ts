import { Transform } from 'node:stream';

const PASSED_CHARS = 128;

export interface Rewriter {
  rewrite(text: string): string;
  /** How much of a text can be rewritten and passed on, whatever follows it. `passed` is the end of what went before. */
  settled(text: string, passed?: string): number;
}

/** Holds back only an end that may be the start of a word to replace, so a stream stays a stream. */
export function rewriting(rewriter: Rewriter): Transform {
  let held = '';
  let passed = '';
  const bytes = (text: string): Buffer | undefined =>
    text ? Buffer.from(rewriter.rewrite(text), 'latin1') : undefined;
  return new Transform({
    transform(chunk: Buffer, _, done) {
      const text = held + chunk.toString('latin1');
      const end = rewriter.settled(text, passed);
      passed = (passed + text.slice(Math.max(end - PASSED_CHARS, 0), end)).slice(-PASSED_CHARS);
      held = text.slice(end);
      done(null, bytes(text.slice(0, end)));
    },
    flush: (done) => done(null, bytes(held)),
  });
}
