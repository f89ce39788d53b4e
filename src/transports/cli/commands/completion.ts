import { Argument, type Command } from 'commander';
import type { Shell } from '../completion/scripts.js';
import { action } from '../invocation.js';

export function addCompletion(program: Command): void {
  program
    .command('completion')
    .description('print the script that makes a shell complete commands')
    .addArgument(new Argument('<shell>', 'the shell that you use').choices(['bash', 'zsh', 'fish']))
    .action(
      action(async ({ terminal }, shell: Shell) => {
        const { SCRIPTS } = await import('../completion/scripts.js');
        terminal.text(SCRIPTS[shell]);
      }),
    );
  // What those scripts call, with the words so far after "--".
  program
    .command('__complete', { hidden: true })
    .argument('[words...]')
    .action(
      action(async ({ terminal }, words: string[]) => {
        const { candidates } = await import('../completion/candidates.js');
        terminal.text((await candidates(program, words)).join('\n'));
      }),
    );
}
