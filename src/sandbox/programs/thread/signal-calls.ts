import { readFileSync } from 'node:fs';
import { groupOf, type Member, membersOf, signal } from '../members.js';
import type { Handlers } from './handlers.js';
import { errno, type StoppedCall } from './stopped-call.js';

/** Keeps signals within a tree. */
export function signalCalls(group: number): Handlers {
  function assertMember(id: number): void {
    const found = id > 0 ? groupOf(id) : undefined;
    if (found !== group) throw errno(found === undefined ? 'ESRCH' : 'EPERM');
  }

  /** The id is in a register, where no other thread can change it. */
  function signalOne(call: StoppedCall): void {
    assertMember(call.int(0));
    call.proceed();
  }

  /**
   * A program believes that its `setpgid` worked, and `timeout` then signals "its" group. So a group is taken to be a
   * process with its descendants, and not the whole tree.
   */
  function signalGroup(call: StoppedCall): void {
    const [target, number] = [call.int(0), call.int(1)];
    const caller = processOf(call);
    const members = membersOf(group);
    if (target < -1) assertMember(-target);
    const pids =
      target === -1
        ? members.map(({ pid }) => pid).filter((pid) => pid !== caller && pid !== group)
        : withDescendants(target === 0 ? caller : -target, members);
    for (const pid of pids) if (pid !== caller) signal(pid, number);
    call.succeed();
    // Only now: before Linux 5.19 it would interrupt the call, which would then start again.
    if (pids.includes(caller)) signal(caller, number);
  }

  return {
    kill: (call) => (call.int(0) > 0 ? signalOne(call) : signalGroup(call)),
    tkill: signalOne,
    tgkill: signalOne,
  };
}

function processOf(call: StoppedCall): number {
  const pid = Number(/^Tgid:\s+(\d+)/m.exec(readFileSync(`/proc/${call.task}/status`, 'latin1'))?.[1]);
  call.assertWaiting();
  return pid;
}

function withDescendants(root: number, members: Member[]): number[] {
  const pids = new Set([root]);
  for (const parent of pids) for (const member of members) if (member.parent === parent) pids.add(member.pid);
  return [...pids];
}
