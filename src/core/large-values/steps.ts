import { nextTurn } from './turns.js';

const TURN_MS = 20;

/** Work that yields wherever it can be put aside. */
export type Steps<Result> = Generator<void, Result>;

export function atOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Does the work over many short turns. Its first step is taken at once. */
export async function inTurns<Result>(steps: Steps<Result>): Promise<Result> {
  for (let turnEnds = performance.now() + TURN_MS; ; ) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() < turnEnds) continue;
    await nextTurn();
    turnEnds = performance.now() + TURN_MS;
  }
}
