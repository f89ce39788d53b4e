import { resolve } from 'node:path';
import type { Command } from 'commander';
import { operator } from '../../core/caller.js';
import { asSkillError } from '../../core/errors.js';
import type { Runtime, RuntimeOptions } from '../../runtime/runtime.js';
import { projectHere } from './project-folder.js';
import { Terminal } from './terminal.js';
import { UsageError } from './usage.js';

export const EXIT = { done: 0, failed: 1, usage: 2 } as const;

type OpenOptions = Omit<RuntimeOptions, 'dir' | 'log'>;

/** What every command starts from: the project, who acts, and where to print. */
export class Invocation {
  readonly caller = operator('cli');
  readonly command: Command;
  readonly terminal: Terminal;
  #dir: string | undefined;

  constructor(command: Command) {
    const { dir, json, verbose } = command.optsWithGlobals<{ dir?: string; json?: true; verbose?: true }>();
    this.command = command;
    this.#dir = dir === undefined ? undefined : resolve(dir);
    this.terminal = new Terminal({ json: json ?? false, verbose: verbose ?? process.env.SKILLYARD_DEBUG === '1' });
  }

  /** Found when first needed, so that a command that uses no project runs anywhere. */
  get dir(): string {
    return (this.#dir ??= projectHere());
  }

  /** Opens the project for as long as `work` takes. */
  async withRuntime<Value>(
    work: (runtime: Runtime) => Promise<Value>,
    options: OpenOptions = { longLived: false },
  ): Promise<Value> {
    const { openRuntime } = await import('../../runtime/open-runtime.js');
    const runtime = await openRuntime({ dir: this.dir, log: (entry) => this.terminal.log(entry), ...options });
    try {
      return await work(runtime);
    } finally {
      await runtime.close();
    }
  }

  /** For authoring: in a cluster too, the skills are those in the project's own folders. */
  withOwnSkills<Value>(work: (runtime: Runtime) => Promise<Value>): Promise<Value> {
    return this.withRuntime(work, { longLived: false, localSkills: true });
  }

  /** Ends with status 1, for a command that has itself printed what failed. */
  markFailed(): void {
    process.exitCode = EXIT.failed;
  }
}

/** Makes a commander action of a handler, which gets the arguments and then the options. What it throws is reported. */
export function action<Args extends unknown[]>(
  handler: (invocation: Invocation, ...args: Args) => Promise<void>,
): (this: Command, ...args: Args) => Promise<void> {
  return async function (...args) {
    const invocation = new Invocation(this);
    try {
      await handler(invocation, ...args);
    } catch (error) {
      report(invocation, error);
    }
  };
}

function report(invocation: Invocation, error: unknown): void {
  const { terminal } = invocation;
  if (error instanceof UsageError) {
    terminal.log({ level: 'error', message: error.message });
    process.exitCode = EXIT.usage;
    return;
  }
  terminal.failure({ ok: false, error: asSkillError(error).toJSON() });
  if (error instanceof Error && error.stack) terminal.log({ level: 'debug', message: error.stack });
  invocation.markFailed();
}
