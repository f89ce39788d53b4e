import type { Command } from 'commander';
import { action, type Invocation } from '../invocation.js';
import { printList } from '../print-list.js';

export function addEvents(program: Command): void {
  const events = program.command('events').description('list, retry or discard events that could not be delivered');
  events
    .command('dead', { isDefault: true })
    .description('list the dead letters')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(action(list));
  events.command('retry').description('deliver a dead letter again').argument('<id>').action(action(retry));
  events.command('discard').description('delete a dead letter').argument('<id>').action(action(discard));
}

async function list(invocation: Invocation, { cursor }: { cursor?: string }): Promise<void> {
  const { terminal, caller } = invocation;
  const { items, next_cursor } = await invocation.withRuntime(({ deadLetters }) => deadLetters.list(caller, cursor));
  printList(terminal, items, {
    header: ['ID', 'SOURCE', 'SKILL', 'ERROR'],
    row: (item) => [item.id, item.source, item.skill, `${item.error_code}: ${item.error_message}`],
    none: 'There are no dead letters.',
    nextCursor: next_cursor,
  });
}

async function retry(invocation: Invocation, id: string): Promise<void> {
  await invocation.withRuntime(({ deadLetters }) => deadLetters.retry(invocation.caller, id));
  invocation.terminal.result({ ok: true }, () => 'Queued for "skillyard serve" to deliver.');
}

async function discard(invocation: Invocation, id: string): Promise<void> {
  await invocation.withRuntime(({ deadLetters }) => deadLetters.discard(invocation.caller, id));
  invocation.terminal.result({ ok: true }, () => 'Discarded.');
}
