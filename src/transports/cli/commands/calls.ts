import { type Command, Option } from 'commander';
import type { CallQuery, CallRecord, Settlement } from '../../../core/call-record.js';
import { action, type Invocation } from '../invocation.js';
import { readJsonOption } from '../json-option.js';
import { outline } from '../layout.js';
import { printList } from '../print-list.js';
import { numberOption, UsageError } from '../usage.js';

interface SettleOptions {
  succeeded?: true;
  failed?: true;
  output?: string;
}

const LISTED_INPUT_CHARS = 200;

export function addCalls(program: Command): void {
  const calls = program
    .command('calls')
    .description('list recent calls; show, cancel or settle one')
    .option('--skill <id>', 'only calls to this skill')
    .option('--caller <id>', "only this caller's")
    .option('--tenant <name>', 'with --caller: only in this tenant')
    .option('--status <status>', 'only those queued, waiting, running or done')
    .option('--code <code>', 'only those that failed with this error code')
    .option('--limit <number>', 'at most this many', numberOption)
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(action(list));
  calls.command('show').description('show one call').argument('<call-id>').action(action(show));
  calls.command('cancel').description('cancel an async call').argument('<call-id>').action(action(cancel));
  calls
    .command('settle')
    .description('record what became of a call of unknown outcome')
    .argument('<call-id>')
    .option('--succeeded', 'it took effect')
    .option('--output <json>', 'the output that a repeat of its key gets: JSON, @FILE, or - for stdin')
    .addOption(new Option('--failed', 'it took no effect').conflicts(['succeeded', 'output']))
    .action(action(settle));
}

async function list(
  invocation: Invocation,
  { skill, caller, tenant, status, code, limit, cursor }: CallQuery,
): Promise<void> {
  const { terminal } = invocation;
  const query = { skill, caller, tenant, status: status?.toLowerCase(), code: code?.toUpperCase(), limit, cursor };
  const { items, next_cursor } = await invocation.withRuntime((runtime) =>
    runtime.calls.list(invocation.caller, query),
  );
  const header = ['CALL', 'STARTED', 'SKILL', 'CALLER', 'DOOR', 'MS', 'OUTCOME'];
  const table =
    query.code === 'OUTCOME_UNKNOWN' ? { header: [...header, 'KEY', 'INPUT'], row: rowToSettle } : { header, row };
  printList(terminal, items, { ...table, none: 'No calls found.', whole: true, nextCursor: next_cursor });
}

function show(invocation: Invocation, callId: string): Promise<void> {
  return invocation.withRuntime(async ({ calls }) => print(invocation, await calls.get(invocation.caller, callId)));
}

function cancel(invocation: Invocation, callId: string): Promise<void> {
  return invocation.withRuntime(async ({ calls }) => print(invocation, await calls.cancel(invocation.caller, callId)));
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
    await print(invocation, await calls.settle(invocation.caller, callId, settlement));
  });
}

async function print({ terminal }: Invocation, call: CallRecord): Promise<void> {
  const text = await outline(call);
  terminal.result(call, () => text);
}

function rowToSettle(call: CallRecord): string[] {
  const input = call.input === undefined ? '' : JSON.stringify(call.input);
  const shown = input.length > LISTED_INPUT_CHARS ? `${input.slice(0, LISTED_INPUT_CHARS)}…` : input;
  return [...row(call), call.idempotency_key ?? '', shown];
}

function row(call: CallRecord): string[] {
  const outcome = call.status === 'done' ? (call.error_code ?? 'ok') : call.status;
  return [
    call.call_id,
    call.started_at.replace(/\.\d+/, ''),
    call.version ? `${call.skill}@${call.version}` : call.skill,
    call.tenant ? `${call.caller} (${call.tenant})` : call.caller,
    call.door,
    call.duration_ms?.toFixed(1) ?? '',
    [outcome, call.degraded && 'degraded', call.replayed && 'replayed'].filter(Boolean).join(', '),
  ];
}
