import { type Command, Option } from 'commander';
import { localModel } from '../../../core/caller.js';
import { Cancellation } from '../../../core/cancellation.js';
import type { AskEvent, AskResult, PlannedCall } from '../../../extensions/agent/ask/outcome.js';
import { TOOL_FORMATS, type ToolFormat } from '../../../extensions/agent/formats.js';
import { showInput } from '../../../pipeline/show-input.js';
import { action, type Invocation } from '../invocation.js';
import { printable } from '../printable.js';
import { agrees, atTerminal } from '../questions.js';
import { stopRequested } from '../signals.js';
import type { Terminal } from '../terminal.js';
import { listOption, numberOption } from '../usage.js';

interface Narrowing {
  tags?: string[];
  role?: string[];
}

interface ToolsFlags extends Narrowing {
  format: ToolFormat;
  skills?: string[];
  strict?: true;
  resultReader?: true;
}

interface AskFlags extends Narrowing {
  group?: string;
  dryRun?: true;
  yes?: true;
  maxSteps?: number;
}

export function addAgent(program: Command): void {
  const narrowed = (name: string): Command =>
    program
      .command(name)
      .option('--tags <a,b>', 'offer only skills with any of these tags', listOption)
      .option('--role <a,b>', 'offer only skills that these roles may call', listOption);

  narrowed('ask')
    .description('let the configured model choose and call skills')
    .argument('<text...>', 'what you want, in words')
    .option('--group <name>', 'offer only skills of this group')
    .option('--dry-run', 'print the chosen skills and inputs, and run nothing')
    .option('--yes', 'run side effects without asking')
    .option('--max-steps <n>', 'ask the model at most this many times', numberOption)
    .action(action(ask));

  narrowed('tools')
    .description("print the skills as a model provider's tools")
    .addOption(new Option('--format <format>', 'Qwen and DeepSeek use openai').choices(TOOL_FORMATS).default('openai'))
    .option('--skills <a,b>', 'offer only these skills', listOption)
    .option('--strict', "use the provider's strict mode for each tool that can")
    .option('--result-reader', 'add the tool that reads on in a shortened result')
    .action(action(printTools));
}

async function printTools(invocation: Invocation, flags: ToolsFlags): Promise<void> {
  const { terminal } = invocation;
  const { tools, warnings } = await invocation.withRuntime((runtime) =>
    runtime.agent.tools(localModel('cli', flags.role), flags),
  );
  for (const message of warnings) terminal.log({ level: 'warn', message });
  terminal.result(tools, () => (typeof tools === 'string' ? tools : JSON.stringify(tools, null, 2)));
}

async function ask(invocation: Invocation, words: string[], flags: AskFlags): Promise<void> {
  const { terminal } = invocation;
  const cancellation = new Cancellation();
  const stopped = stopRequested().then(() => cancellation.cancel('cancelled'));
  const result = await invocation.withRuntime((runtime) =>
    runtime.agent.ask(localModel('cli', flags.role), words.join(' '), {
      ...flags,
      cancellation,
      confirm: (call) => flags.yes ?? askPerson(call, stopped),
      onEvent: (event) => report(terminal, event),
    }),
  );
  terminal.result(result, () =>
    result.status === 'planned' ? result.calls.map(lineOf).join('\n') : (result.answer ?? ''),
  );
  const shortfall = shortfallOf(result, flags);
  if (shortfall === undefined) return;
  terminal.log({ level: 'error', message: shortfall });
  invocation.markFailed();
}

/** Undefined when there is no person to ask. */
async function askPerson({ skill, input }: PlannedCall, stopped: Promise<void>): Promise<boolean | undefined> {
  if (!atTerminal()) return undefined;
  process.stderr.write(printable(`${skill} may have side effects. Its input:\n${showInput(input)}\n`));
  // Whoever breaks off the question declines, and is still told what has run.
  return Promise.race([agrees('Run it?').catch(() => false), stopped.then(() => false)]);
}

function report(terminal: Terminal, event: AskEvent): void {
  switch (event.type) {
    case 'shortlist':
      return event.skills.length > 0 ? terminal.note(`Choosing among: ${event.skills.join(', ')}`) : undefined;
    case 'step':
      return terminal.log({ level: 'debug', message: `Asking the model, step ${event.step}` });
    case 'call':
      return terminal.note(`Calling ${lineOf(event)}`);
    case 'progress':
      return terminal.progress(event.skill, event.progress);
    default: {
      const { error } = event.type === 'refused' ? event : event.result.ok ? { error: undefined } : event.result;
      if (error) terminal.log({ level: 'warn', skill: event.skill, message: `${error.code}: ${error.message}` });
    }
  }
}

function shortfallOf({ status, pending, steps, error }: AskResult, { dryRun }: AskFlags): string | undefined {
  const waiting = pending.map(lineOf).join('\n');
  return {
    answered: dryRun && 'The model chose no skill.',
    planned: undefined,
    pending: `A side effect needs your consent. Ask at a terminal, or add --yes. Not run:\n${waiting}`,
    declined: `Declined. Not run:\n${waiting}`,
    no_skills: 'No skill that is available matches the request. Try other words, or see "skillyard list".',
    step_limit: `The model had not finished after ${steps} steps (llm.max_steps).`,
    failed: `${error?.code}: ${error?.message}`,
  }[status];
}

function lineOf({ skill, input }: PlannedCall): string {
  return `${skill} ${JSON.stringify(input)}`;
}
