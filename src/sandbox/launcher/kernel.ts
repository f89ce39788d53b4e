import { constants } from 'node:os';
import koffi from 'koffi';
import { type Architecture, type Syscall, syscallNumber } from './syscall-numbers.js';

export const RLIMIT = { fileSize: 1, data: 2, core: 4, openFiles: 7 } as const;

const libc = koffi.load(null);
const rawSyscall = libc.func('syscall', 'long', ['long', 'long', 'long', 'long', 'long', 'long']);

/** The kernel gets only addresses, so this keeps the buffers of the call in progress from being collected. */
const inUse: unknown[] = [];

/** Makes a Linux system call, passing buffers by address. A failure throws, with the errno's name as `code`. */
export function syscall(name: Syscall, ...args: (number | bigint | Buffer)[]): number {
  inUse[0] = args;
  const [a = 0, b = 0, c = 0, d = 0, e = 0] = args.map((arg) => (typeof arg === 'object' ? addressOf(arg) : arg));
  const result = Number(rawSyscall(syscallNumber(name, process.arch as Architecture), a, b, c, d, e));
  if (result >= 0) return result;
  const code = errnoName(koffi.errno());
  throw Object.assign(new Error(`${name} failed with ${code}`), { code });
}

/** `util.getSystemErrorName` knows only libuv's errors, and so not `EINPROGRESS`. */
export function errnoName(errno: number): string {
  return Object.entries(constants.errno).find(([, number]) => number === errno)?.[0] ?? `errno ${errno}`;
}

export function addressOf(buffer: Buffer): bigint {
  return koffi.address(buffer);
}

/** A C structure of 64-bit fields. */
export function words(...values: (number | bigint)[]): Buffer {
  return Buffer.from(BigUint64Array.from(values, BigInt).buffer);
}

/** A C structure of 32-bit fields. */
export function ints(...values: number[]): Buffer {
  return Buffer.from(Int32Array.from(values).buffer);
}

/** Binds the calling thread only. */
export function dropCapabilities(): void {
  const CAPABILITY_VERSION_3 = 0x20080522;
  syscall('capset', words(CAPABILITY_VERSION_3), words(0, 0, 0));
}

/** Sets a soft and a hard limit together, never above the hard limit in force. Process 0 is this one. */
export function lowerLimit(pid: number, resource: number, value: number): number {
  const current = words(0, 0);
  syscall('prlimit64', pid, resource, 0, current);
  const limit = Math.min(value, Number(current.readBigUInt64LE(8)));
  syscall('prlimit64', pid, resource, words(limit, limit), 0);
  return limit;
}

/** Whether this program started set-user-id or with file capabilities. */
export function startedPrivileged(): boolean {
  const AT_SECURE = 23;
  return libc.func('getauxval', 'unsigned long', ['unsigned long'])(AT_SECURE) !== 0;
}
