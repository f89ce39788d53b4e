import { InvalidArgumentError } from 'commander';

/** The command line itself is wrong, so nothing ran. */
export class UsageError extends Error {}

/** Reads an option's value as a number. Which numbers make sense is for the runtime to say. */
export function numberOption(text: string): number {
  if (!/^-?\d+(\.\d+)?$/.test(text.trim())) throw new InvalidArgumentError('Give a number.');
  return Number(text);
}

/** Reads `--tags a,b --tags c` as one list. */
export function listOption(text: string, earlier: string[] = []): string[] {
  const items = text.split(',').map((item) => item.trim());
  if (items.every((item) => item === '')) throw new InvalidArgumentError('Give at least one.');
  return [...earlier, ...items.filter((item) => item !== '')];
}

/** Commander would keep the last one, and the others would seem to have been granted or revoked too. */
export function onlyOnce(value: string, earlier: string | undefined): string {
  if (earlier !== undefined)
    throw new InvalidArgumentError('Give this option once, and run the command again for each other one.');
  return value;
}
