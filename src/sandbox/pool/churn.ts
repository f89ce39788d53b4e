import type { Log } from '../../core/log.js';

const WINDOW_MS = 60_000;
const TOO_MANY = 10;

/** Warns, once a minute at most, when processes are ended only to make room for others. */
export class ChurnWarning {
  readonly #log: Log;
  readonly #ended = new Map<string, number>();
  #count = 0;
  #since = -Infinity;

  constructor(log: Log) {
    this.#log = log;
  }

  record(skillId: string, cap: number, byMemory: boolean): void {
    if (performance.now() - this.#since > WINDOW_MS) {
      this.#since = performance.now();
      this.#count = 0;
      this.#ended.clear();
    }
    this.#ended.set(skillId, (this.#ended.get(skillId) ?? 0) + 1);
    if (++this.#count !== TOO_MANY) return;
    const [skill] = [...this.#ended].reduce((most, each) => (each[1] > most[1] ? each : most));
    const more = byMemory ? 'Give Skillyard more memory' : 'Raise limits.processes in skillyard.yaml';
    this.#log({
      level: 'warn',
      skill,
      message:
        `Sandbox processes churn: ${TOO_MANY} were ended within a minute to make room for others, which slows calls. ` +
        `There is room for ${cap}, and each caller of a skill needs its own. ${more}, or, if the callers of "${skill}" ` +
        'may share processes and have no secrets of their own, write "isolation: shared" in its skill.yaml.',
    });
  }
}
