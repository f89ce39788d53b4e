import { closeSync, openSync, readlinkSync } from 'node:fs';
import { constants } from 'node:os';
import { ints, syscall, words } from '../../launcher/kernel.js';
import { SOCK } from '../socket-constants.js';

const IOCTL = { RECEIVE: 0xc0502100, SEND: 0xc0182101, ID_VALID: 0x40082102, ADD_DESCRIPTOR: 0x40182103 };
const NOTIFICATION_BYTES = 80;
const FLAG_CONTINUE = 1;
const FLAG_SET_DESCRIPTOR = 1;
const PATH_MAX = 4096;

/** Throw one to fail a call with that errno. */
export function errno(code: keyof typeof constants.errno): Error {
  return Object.assign(new Error(code), { code });
}

export function hasCode(error: unknown, code: string): boolean {
  return (error as NodeJS.ErrnoException).code === code;
}

/** A system call that waits in the kernel for the supervisor's answer. */
export class StoppedCall {
  /** The calling thread. */
  readonly task: number;
  readonly number: number;
  readonly #listener: { descriptor: number };
  readonly #data: Buffer;

  /** Undefined if the caller was interrupted first. The listener's descriptor must be set to -1 when it is closed. */
  static receive(listener: { descriptor: number }): StoppedCall | undefined {
    const data = Buffer.alloc(NOTIFICATION_BYTES);
    try {
      syscall('ioctl', listener.descriptor, IOCTL.RECEIVE, data);
    } catch (error) {
      if (hasCode(error, 'ENOENT') || hasCode(error, 'EINTR')) return undefined;
      throw error;
    }
    return new StoppedCall(listener, data);
  }

  private constructor(listener: { descriptor: number }, data: Buffer) {
    this.#listener = listener;
    this.#data = data;
    this.task = data.readUInt32LE(8);
    this.number = data.readInt32LE(16);
  }

  /** An argument as the kernel reads an `int`. */
  int(index: number): number {
    return this.#data.readInt32LE(32 + index * 8);
  }

  long(index: number): bigint {
    return this.#data.readBigInt64LE(32 + index * 8);
  }

  /** A copy of the caller's memory. Act on the copy alone, since another thread can change the original. */
  read(address: bigint, length: number): Buffer {
    const bytes = this.#readUpTo(address, length);
    if (bytes.length < length) throw errno('EFAULT');
    return bytes;
  }

  /** In latin1, since a name need not be text. */
  readPath(address: bigint): string {
    const bytes = this.#readUpTo(address, PATH_MAX);
    const end = bytes.indexOf(0);
    if (end < 0) throw errno(bytes.length < PATH_MAX ? 'EFAULT' : 'ENAMETOOLONG');
    return bytes.toString('latin1', 0, end);
  }

  write(address: bigint, bytes: Buffer): void {
    this.#withMemory('r+', (memory) => {
      this.assertWaiting();
      syscall('pwrite64', memory, bytes, bytes.length, address);
    });
  }

  /** What one of the caller's descriptors refers to, such as `socket:[123]`. */
  describe(descriptor: number): string | undefined {
    try {
      return readlinkSync(`/proc/${this.task}/fd/${descriptor}`);
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return undefined;
      throw error;
    }
  }

  /** What was read under /proc is the caller's only if it still waits afterwards. Otherwise its id may be another's. */
  assertWaiting(): void {
    syscall('ioctl', this.#listener.descriptor, IOCTL.ID_VALID, this.#id());
  }

  /** Gives the caller a copy of a descriptor, and returns its number there. */
  install(descriptor: number, { at, closeOnExec }: { at?: number; closeOnExec: boolean }): number {
    const request = ints(
      at === undefined ? 0 : FLAG_SET_DESCRIPTOR,
      descriptor,
      at ?? 0,
      closeOnExec ? SOCK.CLOEXEC : 0,
    );
    return syscall('ioctl', this.#listener.descriptor, IOCTL.ADD_DESCRIPTOR, Buffer.concat([this.#id(), request]));
  }

  succeed(value = 0): void {
    this.#send(value, 0, 0);
  }

  fail(code: string): void {
    this.#send(0, -((constants.errno as Record<string, number>)[code] ?? constants.errno.EIO), 0);
  }

  /** Lets the kernel run the call. Never where the verdict rests on memory, or on what a descriptor refers to. */
  proceed(): void {
    this.#send(0, 0, FLAG_CONTINUE);
  }

  /** Runs a step of serving the call, and fails the call with the errno of whatever that throws. */
  attempt(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.fail((error as NodeJS.ErrnoException).code ?? 'EIO');
    }
  }

  #send(value: number, error: number, flags: number): void {
    try {
      syscall(
        'ioctl',
        this.#listener.descriptor,
        IOCTL.SEND,
        Buffer.concat([this.#id(), words(value), ints(error, flags)]),
      );
    } catch {
      // The caller was killed or interrupted meanwhile.
    }
  }

  #id(): Buffer {
    return this.#data.subarray(0, 8);
  }

  #readUpTo(address: bigint, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    const count = this.#withMemory('r', (memory) => syscall('pread64', memory, bytes, length, address));
    this.assertWaiting();
    return bytes.subarray(0, count);
  }

  #withMemory<Value>(flags: string, use: (memory: number) => Value): Value {
    const memory = openSync(`/proc/${this.task}/mem`, flags);
    try {
      return use(memory);
    } catch (error) {
      throw hasCode(error, 'EIO') ? errno('EFAULT') : error;
    } finally {
      closeSync(memory);
    }
  }
}
