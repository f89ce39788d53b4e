import type { Command } from 'commander';
import { CHANGED_WARNING, type PendingApproval, repeatWarning } from '../../../core/call-record.js';
import { showInput } from '../../../pipeline/show-input.js';
import { action, type Invocation } from '../invocation.js';
import { printable } from '../printable.js';
import { agrees, atTerminal } from '../questions.js';
import { UsageError } from '../usage.js';

export function addApprove(program: Command): void {
  program
    .command('approve')
    .description("show a waiting call's input, ask, and run it (needs a terminal)")
    .argument('<call-id>', "the call's id")
    .action(action(approve));
}

async function approve(invocation: Invocation, callId: string): Promise<void> {
  const { terminal, caller } = invocation;
  if (!atTerminal()) {
    throw new UsageError(
      'Approving needs a person at a terminal. A program can use POST /v1/calls/{call_id}/approve with a token of its own.',
    );
  }
  await invocation.withRuntime(async ({ approvals }) => {
    if (!(await confirm(await approvals.get(caller, callId)))) {
      terminal.note(`Not approved. It still waits; "skillyard reject ${callId}" ends it.`);
      return invocation.markFailed();
    }
    const record = await approvals.approve(caller, callId);
    const { result } = record;
    if (result?.ok === false) {
      terminal.failure(result);
      return invocation.markFailed();
    }
    terminal.result(record, () =>
      result ? JSON.stringify(result.output, null, 2) : `Approved. The call is now ${record.status}.`,
    );
  });
}

function confirm(pending: PendingApproval): Promise<boolean> {
  const { caller, skill, version, description, input } = pending;
  process.stderr.write(
    printable(`${caller} asks to call ${skill}@${version}: ${description}\n\n${showInput(input)}\n\n`),
  );
  if (pending.same_as_unsettled) process.stderr.write(`${repeatWarning(pending)}\n\n`);
  if (pending.changed) process.stderr.write(`${CHANGED_WARNING}\n\n`);
  return agrees('Approve and run it?');
}
