import type { Caller } from '../../../../core/caller.js';
import type { Problem } from '../../../../core/problem.js';
import type { Menu } from '../command.js';
import type { CommandListing, Interpretation } from '../interpretation.js';
import type { CommandSet, CommandsOptions } from './command-book.js';

/**
 * The commands of cli-config.yaml. The file is read at first use, and from then on a long-lived process follows it.
 * A result is put into words by `renderResult` in ../render.ts.
 */
export class Commands {
  readonly #options: CommandsOptions;
  #opening: Promise<CommandSet> | undefined;

  constructor(options: CommandsOptions) {
    this.#options = options;
  }

  /**
   * Reads a line such as `/rate USD CNY` or `rate USD CNY`, from which the door has taken the bot's mention.
   * An empty line asks for help. `prefix` is what people type before a command's name there: `/` or `/skillyard `.
   */
  async interpret(caller: Caller, line: string, { prefix }: { prefix: string }): Promise<Interpretation> {
    const { interpretLine } = await import('../interpret.js');
    return interpretLine(await this.menu(caller), line, prefix);
  }

  /** In the order of the file. With a caller, only those whose skills it may call. */
  async list(caller?: Caller): Promise<CommandListing[]> {
    const { summaryOf, usageOf } = await import('../help.js');
    return (await this.menu(caller)).commands.map((command) => ({
      name: command.name,
      description: summaryOf(command),
      usage: usageOf(command),
      skill: command.skill,
    }));
  }

  async menu(caller?: Caller): Promise<Menu> {
    return (await this.#commandSet()).menu(caller);
  }

  async problems(): Promise<Problem[]> {
    return (await this.#commandSet()).problems;
  }

  async close(): Promise<void> {
    (await this.#opening)?.close();
  }

  #commandSet(): Promise<CommandSet> {
    return (this.#opening ??= import('./command-book.js').then(async ({ CommandSet }) => {
      const commandSet = new CommandSet(this.#options);
      await commandSet.open();
      return commandSet;
    }));
  }
}
