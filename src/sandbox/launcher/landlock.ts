import { closeSync, openSync, readlinkSync } from 'node:fs';
import { syscall, words } from './kernel.js';
import type { PathGrant } from './plan.js';

const EXECUTE = 1;
const WRITE_FILE = 2;
const READ_FILE = 4;
const READ_DIR = 8;
const REMOVE_DIR = 0x10;
const REMOVE_FILE = 0x20;
const MAKE_DIR = 0x80;
const MAKE_FILE = 0x100;
const MAKE_FIFO = 0x400;
const MAKE_SYMLINK = 0x1000;
const MOVE = 0x2000;
const TRUNCATE = 0x4000;
const SCRATCH = READ_FILE | READ_DIR | WRITE_FILE | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_FILE | MOVE | TRUNCATE;
const RIGHTS = {
  file: READ_FILE,
  program: READ_FILE | EXECUTE,
  folder: READ_FILE | READ_DIR,
  listing: READ_DIR,
  scratch: SCRATCH,
  removal: READ_FILE | READ_DIR | REMOVE_DIR | REMOVE_FILE,
  programs: READ_FILE | READ_DIR | EXECUTE,
  device: READ_FILE | WRITE_FILE,
  workspace: SCRATCH | EXECUTE | MAKE_FIFO | MAKE_SYMLINK,
};

const ASK_VERSION = 1;
const RULE_PATH_BENEATH = 1;
const O_PATH = 0o10000000;

/** Denies this thread, and what it executes, everything that this kernel's Landlock can deny, but for the grants. */
export function applyLandlock(required: PathGrant[], optional: PathGrant[], abi = landlockAbi()): void {
  const handled = handledRights(abi);
  const ruleset = syscall('landlock_create_ruleset', handled, handled.length, 0);
  const known = handled.readUInt32LE(0);
  for (const grant of required) addRule(ruleset, grant, known);
  for (const grant of optional) {
    try {
      addRule(ruleset, grant, known);
    } catch {
      // A grant that is left out only makes the sandbox tighter.
    }
  }
  syscall('landlock_restrict_self', ruleset, 0);
}

/** The version that this kernel honours. Some RHEL 9 kernels report 6, and refuse the scopes that it added. */
export function landlockAbi(): number {
  const abi = reportedAbi();
  if (abi < 6) return abi;
  const handled = handledRights(abi);
  try {
    syscall('close', syscall('landlock_create_ruleset', handled, handled.length, 0));
    return abi;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EINVAL') return 5;
    throw error;
  }
}

function reportedAbi(): number {
  try {
    return syscall('landlock_create_ruleset', 0, 0, ASK_VERSION);
  } catch (error) {
    throw new Error(`Landlock is not available (${(error as Error).message})`);
  }
}

/** A kernel refuses rights that it does not know. Seccomp covers whatever an older one lacks. */
function handledRights(abi: number): Buffer {
  // Version 2 added moving between folders, 3 truncation, and 5 ioctl on devices.
  const fileRightCount = abi >= 5 ? 16 : abi >= 3 ? 15 : abi >= 2 ? 14 : 13;
  const tcpBindAndConnect = abi >= 4 ? 0b11 : 0;
  const abstractSocketsAndSignals = abi >= 6 ? 0b11 : 0;
  return words(2 ** fileRightCount - 1, tcpBindAndConnect, abstractSocketsAndSignals);
}

function addRule(ruleset: number, { path, kind, exact }: PathGrant, knownRights: number): void {
  const descriptor = openSync(path, O_PATH);
  if (exact && readlinkSync(`/proc/self/fd/${descriptor}`) !== path)
    throw new Error('a granted folder was replaced by a link after it was checked');
  syscall('landlock_add_rule', ruleset, RULE_PATH_BENEATH, words(RIGHTS[kind] & knownRights, descriptor), 0);
  closeSync(descriptor);
}
