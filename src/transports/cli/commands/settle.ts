import { type Command, Option } from 'commander';
import type { Settlement } from '../../../core/call-record.js';
import { action, type Invocation } from '../invocation.js';
import { readJsonOption } from '../json-option.js';
import { outline } from '../layout.js';
import { commandNamed } from '../operations.js';
import { UsageError } from '../usage.js';

interface SettleOptions {
  succeeded?: true;
  failed?: true;
  output?: string;
}

export function addSettle(program: Command): void {
  commandNamed(program, 'calls')
    .command('settle')
    .description('record what became of a call of unknown outcome')
    .argument('<call-id>', "the call's id")
    .option('--succeeded', 'it took effect')
    .option('--output <json>', 'the output that a repeat of its key gets: JSON, @FILE, or - for stdin')
    .addOption(new Option('--failed', 'it took no effect').conflicts(['succeeded', 'output']))
    .action(action(settle));
}

async function settle(invocation: Invocation, callId: string, options: SettleOptions): Promise<void> {
  if (!options.succeeded && !options.failed) {
    throw new UsageError('Say what became of the call: --succeeded if it took effect, --failed if it did not.');
  }
  await invocation.withRuntime(async ({ calls, settings }) => {
    const output = await readJsonOption('--output', options.output ?? '', settings.limits.output_bytes);
    const settlement: Settlement = options.failed
      ? { outcome: 'failed' }
      : { outcome: 'succeeded', ...(output !== undefined && { output }) };
    const call = await calls.settle(invocation.caller, callId, settlement);
    invocation.terminal.print({ json: call, text: await outline(call) });
  });
}
