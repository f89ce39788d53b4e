import type { Command } from 'commander';
import type { CallRequest } from '../../../core/call.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { action, type Invocation } from '../invocation.js';
import { callAttended } from '../typed-call.js';
import { numberOption, UsageError } from '../usage.js';

interface RunOptions {
  input?: string;
  idempotencyKey?: string;
  priority?: number;
  sessionId?: string;
  async?: true;
  help?: true;
}

export function addRun(program: Command): void {
  program
    .command('run')
    .description('call a skill and print its output')
    .usage('<id> [--FIELD VALUE]... [options]')
    .argument('[id]', 'the skill, as id, id@1.2.0 or id@^1')
    .argument('[fields...]', 'its input, as --FIELD VALUE')
    .option('--input <json>', 'the input as JSON, @FILE, or - for stdin; fields are laid over it')
    .option('--idempotency-key <key>', 'a repeat with this key gets the first result')
    .option('--priority <0-100>', 'higher goes first', numberOption)
    .option('--session-id <id>', 'the session that the call belongs to')
    .option('--async', 'queue the call for a server, and print its id')
    .helpOption(false)
    // With no short form, since commander would take a value such as "-hello" for a run of short flags.
    .option('--help', "show this help; after an id, show that skill's fields")
    .allowUnknownOption()
    .action(action(run));
}

async function run(
  invocation: Invocation,
  ref: string | undefined,
  words: string[],
  options: RunOptions,
): Promise<void> {
  const wantsHelp = options.help ?? (ref === '-h' || words[0] === '-h');
  if (ref === undefined || ref.startsWith('-')) {
    if (wantsHelp) return invocation.terminal.text(invocation.command.helpInformation().trimEnd());
    throw new UsageError('Name the skill first: skillyard run ID [--FIELD VALUE]... "skillyard list" shows the ids.');
  }
  const { readRunInput } = await import('../run-input.js');
  await invocation.withRuntime(
    async (runtime) => {
      if (wantsHelp) return printHelp(invocation, runtime, ref);
      const { caller } = invocation;
      const input = await readRunInput(invocation, runtime, { ref, json: options.input, words });
      const { idempotencyKey, priority, sessionId } = options;
      const request = { skill: ref, input, caller, idempotencyKey, priority, sessionId };
      await (options.async ? submit : call)(invocation, runtime, request);
    },
    { longLived: false, expectsCall: !wantsHelp && !options.async },
  );
}

async function printHelp({ caller, command, terminal }: Invocation, runtime: Runtime, ref: string): Promise<void> {
  const { skillHelp } = await import('../skill-help.js');
  const builtIn = command.options.map((option) => option.name());
  terminal.text(skillHelp(ref, await runtime.skills.show(caller, ref), builtIn));
}

async function call(invocation: Invocation, runtime: Runtime, request: CallRequest): Promise<void> {
  const { terminal } = invocation;
  const result = await callAttended(invocation, runtime, request);
  for (const { path, message } of result.repairs ?? [])
    terminal.log({ level: 'debug', message: `${path}: ${message}` });
  const stillWaits = !result.ok && result.error.details.waiting === true;
  if (result.replayed && !stillWaits) terminal.note('This is the result of an earlier call; nothing ran again.');
  if (!result.ok) {
    terminal.failure(result);
    return invocation.markFailed();
  }
  if (result.degraded) terminal.log({ level: 'warn', message: 'The result is degraded:', data: result.degraded });
  terminal.result(result, () => JSON.stringify(result.output, null, 2));
}

async function submit(invocation: Invocation, runtime: Runtime, request: CallRequest): Promise<void> {
  const { terminal } = invocation;
  const accepted = await runtime.submit(request);
  if (!accepted.ok) {
    terminal.failure(accepted);
    return invocation.markFailed();
  }
  terminal.result(accepted, () => accepted.call_id);
  terminal.note(`Queued for "skillyard serve" to run. Follow it with: skillyard calls show ${accepted.call_id}`);
}
