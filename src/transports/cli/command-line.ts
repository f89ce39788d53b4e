/** What can be told of a command line before its command is known. */
export interface CommandLine {
  /** Where the command's name stands. Past the end if there is none. */
  at: number;
  dir: string;
}

export function scanCommandLine(args: readonly string[]): CommandLine {
  let at: number | undefined;
  let dir = '.';
  for (let index = 0; index < args.length && args[index] !== '--'; index++) {
    const arg = args[index] as string;
    if (arg === '--dir') dir = args[++index] ?? dir;
    else if (arg.startsWith('--dir=')) dir = arg.slice('--dir='.length);
    else if (!arg.startsWith('-')) at ??= index;
  }
  return { at: at ?? args.length, dir };
}
