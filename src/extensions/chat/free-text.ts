import type { Caller } from '../../core/caller.js';
import { Cancellation } from '../../core/cancellation.js';
import { cancelled } from '../../core/errors.js';
import type { AskResult } from '../agent/ask/outcome.js';
import type { ChatServices } from './options.js';
import { orRefusal } from './status.js';

const AT_ONCE = 64;

/**
 * Lets the model answer text that is no command. It may run no side effect, since nobody has confirmed one.
 * So a request that a crash or a shutdown cut short can safely be started again.
 */
export class FreeText {
  readonly #agent: ChatServices['agent'];
  readonly #running = new Set<Cancellation>();
  #stopped = false;

  constructor(agent: ChatServices['agent']) {
    this.#agent = agent;
  }

  async answer(caller: Caller, text: string, sessionId: string): Promise<string> {
    if (this.#stopped) throw cancelled();
    if (this.#running.size >= AT_ONCE) return 'The model is busy with too many requests. Nothing ran; try again soon.';
    const cancellation = new Cancellation();
    this.#running.add(cancellation);
    try {
      const answer = await orRefusal(async () =>
        describe(await this.#agent.ask(caller, text, { sessionId, cancellation })),
      );
      if (cancellation.reason) throw cancelled();
      return answer;
    } finally {
      this.#running.delete(cancellation);
    }
  }

  stop(): void {
    this.#stopped = true;
    for (const cancellation of this.#running) cancellation.cancel('shutdown');
  }
}

function describe({ status, answer, pending: [effect], error }: AskResult): string {
  if (effect) {
    return `That would run ${effect.skill} with ${JSON.stringify(effect.input)}, which may change something. It was not run: use a command for that.`;
  }
  if (status === 'no_skills') return 'No skill of yours fits that.';
  if (status === 'step_limit') return 'The model did not reach an answer within its steps. Try asking for less.';
  return error?.message ?? (answer || 'The model gave no answer.');
}
