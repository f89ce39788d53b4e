import type { Log } from '../core/log.js';
import { formatProblem, type Problem } from '../core/problem.js';
import { isError } from './yaml/finding.js';

interface Owner {
  /** The skill, if the problems are of one. */
  id?: string;
  problems: Problem[];
}

/** A one-shot command shows problems in its own output. A server has only its log, where each goes once while it lasts. */
export class ProblemLog {
  readonly #log: Log;
  #logged = new Set<string>();

  constructor(log: Log) {
    this.#log = log;
  }

  /** Takes all the problems that there are, and logs the new ones. */
  update(owners: Owner[]): void {
    const known = this.#logged;
    this.#logged = new Set();
    for (const owner of owners) this.#report(owner, known);
  }

  /** For problems that have just arisen. They are logged even if they were logged before. */
  add(owner: Owner): void {
    this.#report(owner, new Set());
  }

  #report({ id: skill, problems }: Owner, known: Set<string>): void {
    for (const problem of problems) {
      const message = formatProblem(problem);
      if (!known.has(message)) this.#log({ level: isError(problem) ? 'error' : 'warn', message, skill });
      this.#logged.add(message);
    }
  }
}
