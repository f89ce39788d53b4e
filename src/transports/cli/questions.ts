import type { Invocation } from './invocation.js';
import { UsageError } from './usage.js';

/** Whether a person is there to answer. */
export function atTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** For a question that flags can answer instead, as they must under --json. */
export function canAsk({ command }: Invocation): boolean {
  return atTerminal() && !command.optsWithGlobals().json;
}

/** Ctrl-C and Ctrl-D end the command, since they are no answer. */
export async function askLine(question: string): Promise<string> {
  const { createInterface } = await import('node:readline');
  const reader = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string | undefined>((resolve) => {
    reader.once('close', () => resolve(undefined)).question(question, resolve);
  });
  reader.close();
  if (answer === undefined) throw new UsageError('Cancelled.');
  return answer.trim();
}

export async function agrees(question: string): Promise<boolean> {
  return /^y(es)?$/i.test(await askLine(`${question} [y/N] `));
}
