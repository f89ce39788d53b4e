import type { Caller } from '../../skill/caller.js';
import type { CommandListing, Interpretation } from '../../skill/commands/interpretation.js';
import type { Problem } from '../../skill/problem.js';
import type { ProjectParts } from '../parts.js';

/** The commands of cli-config.yaml. A result is put into words by `renderResult` in skill/commands/render.ts. */
export class Commands {
  constructor(_parts: ProjectParts) {}

  /**
   * Reads a line such as `/rate USD CNY` or `rate USD CNY`, from which the door has taken the bot's mention.
   * An empty line asks for help. `prefix` is what people type before a command's name there: `/` or `/skillyard `.
   */
  async interpret(_caller: Caller, line: string, _options: { prefix: string }): Promise<Interpretation> {
    return { kind: 'unknown', word: line, text: 'There is no such command.' };
  }

  /** In the order of the file. With a caller, only those whose skills it may call. */
  async list(_caller?: Caller): Promise<CommandListing[]> {
    return [];
  }

  async problems(): Promise<Problem[]> {
    return [];
  }

  close(): void {}
}
