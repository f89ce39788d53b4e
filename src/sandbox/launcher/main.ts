// Confines itself, then becomes the interpreter. Each step binds only the calling thread, and `execve` ends the others.
import { readdirSync, writeFileSync, writeSync } from 'node:fs';
import { handOverListener, prepareFirstProcess } from '../programs/launcher-steps.js';
import { forkOnRequest } from './fork-server.js';
import { addressOf, dropCapabilities, lowerLimit, RLIMIT, startedPrivileged, syscall, words } from './kernel.js';
import { applyLandlock } from './landlock.js';
import { type Filter, FORK_SERVER, type LaunchPlan } from './plan.js';

const PR_SET_PDEATHSIG = 1;
const PR_SET_SECCOMP = 22;
const PR_SET_NO_NEW_PRIVS = 38;
const SECCOMP_MODE_FILTER = 2;
const SIGKILL = 9;
const F_SETFD = 2;
const FD_CLOEXEC = 1;
const CHANNEL_DESCRIPTOR = 3;

try {
  const plan =
    process.argv[2] === FORK_SERVER.argument
      ? forkOnRequest()
      : (JSON.parse(process.env.SKILLYARD_PLAN ?? '') as LaunchPlan);
  if (plan.cwd !== undefined) process.chdir(plan.cwd);
  dropPrivileges();
  dieWithHost(plan.hostPid);
  forbidCoreDumps();
  if (plan.tree) prepareFirstProcess();
  applyDescriptorRules(plan.openFiles, plan.handover ?? plan.descriptors ?? CHANNEL_DESCRIPTOR + 1);
  if (plan.fileBytes !== undefined) lowerLimit(0, RLIMIT.fileSize, plan.fileBytes);
  applyLandlock(plan.required, plan.optional, plan.landlockAbi);
  applySeccomp(plan.filter, plan.handover);
  execute(plan);
} catch (error) {
  writeSync(2, `The sandbox could not be set up: ${(error as Error).message}\n`);
  // Node's own exit may need calls that the filter refuses by now.
  syscall('exit_group', 126);
}

function dropPrivileges(): void {
  // Without this, root would get its capabilities back from execve.
  syscall('prctl', PR_SET_NO_NEW_PRIVS, 1);
  dropCapabilities();
}

function dieWithHost(hostPid: number): void {
  // Executing such a file clears the parent-death signal.
  if (startedPrivileged()) throw new Error(`${process.execPath} is set-user-id or has file capabilities`);
  syscall('prctl', PR_SET_PDEATHSIG, SIGKILL);
  // A host that died before the line above sends no signal.
  if (syscall('getppid') !== hostPid) throw new Error('the host has ended');
}

function forbidCoreDumps(): void {
  // A crash handler behind a pipe ignores a limit of 0; a limit of 1 stops that too. The filter empties any dump left.
  lowerLimit(0, RLIMIT.core, 1);
  try {
    writeFileSync('/proc/self/coredump_filter', '0', { flag: 'r+' });
  } catch (error) {
    // A kernel built without core dumps has no such file.
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
}

/** Node marks the standard streams close-on-exec, and misses high descriptors that the host itself inherited. */
function applyDescriptorRules(openFiles: number, kept: number): void {
  for (const descriptor of readdirSync('/proc/self/fd').map(Number)) {
    try {
      syscall('fcntl', descriptor, F_SETFD, descriptor >= kept ? FD_CLOEXEC : 0);
    } catch (error) {
      // The listing names its own descriptor, which is closed by now.
      if ((error as NodeJS.ErrnoException).code !== 'EBADF') throw error;
    }
  }
  lowerLimit(0, RLIMIT.openFiles, openFiles);
}

function applySeccomp({ program, pidOffsets }: Filter, handover: number | undefined): void {
  const instructions = Buffer.from(program, 'base64');
  // After a fork, `process.pid` is the server's.
  for (const offset of pidOffsets) instructions.writeUInt32LE(syscall('getpid'), offset);
  // One buffer holds the header and what it points to, so that neither is collected before the call.
  const block = Buffer.concat([words(0, 0), instructions]);
  words(instructions.length / 8, addressOf(block) + 16n).copy(block);
  if (handover === undefined) syscall('prctl', PR_SET_SECCOMP, SECCOMP_MODE_FILTER, block);
  else handOverListener(block, handover);
}

function execute({ argv, env, execKey }: LaunchPlan): void {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  syscall('execve', Buffer.from(`${argv[0]}\0`), stringArray(argv), stringArray(variables), ...execKey);
}

/** A C array of strings: the pointers, a null, then the text. */
function stringArray(strings: string[]): Buffer {
  let offset = (strings.length + 1) * 8;
  const block = Buffer.alloc(strings.reduce((size, text) => size + Buffer.byteLength(text) + 1, offset));
  const start = addressOf(block);
  for (const [index, text] of strings.entries()) {
    block.writeBigUInt64LE(start + BigInt(offset), index * 8);
    offset += block.write(text, offset) + 1;
  }
  return block;
}
