import { problemIn } from '../config/yaml/finding.js';
import type { Problem } from '../core/problem.js';

/** Code that gives no snapshot. Its problems name files relative to the skill's folder. */
export class BuildFailure extends Error {
  readonly problems: Problem[];
  /** The same files may build later: the cause lay in the network or the disk. */
  readonly transient: boolean;

  constructor(problems: Problem[], transient = false) {
    super(problems[0]?.message);
    this.problems = problems;
    this.transient = transient;
  }

  static of(file: string, message: string, fix: string, transient = false): BuildFailure {
    return new BuildFailure([problemIn(file, { message, fix })], transient);
  }
}
