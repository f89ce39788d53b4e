import { addressOf, ints, syscall, words } from '../launcher/kernel.js';
import { AF, LEVEL, SOCK } from './socket-constants.js';

const SCM_RIGHTS = 1;
const MSG_DONTWAIT = 0x40;
const MSG_CMSG_CLOEXEC = 0x40000000;
const F_GETFL = 3;
const F_SETFL = 4;

/** Offsets in one block that holds a `msghdr`, its `iovec`, its `cmsghdr` with a descriptor, and one byte of data. */
const AT = { vector: 56, control: 72, descriptor: 88, data: 96 };

export function socketPair(type: number): [number, number] {
  const pair = ints(0, 0);
  syscall('socketpair', AF.UNIX, type | SOCK.CLOEXEC, 0, pair);
  return [pair.readInt32LE(0), pair.readInt32LE(4)];
}

export function close(descriptor: number): void {
  syscall('close', descriptor);
}

export function statusFlags(descriptor: number): number {
  return syscall('fcntl', descriptor, F_GETFL);
}

export function setStatusFlags(descriptor: number, flags: number): void {
  syscall('fcntl', descriptor, F_SETFL, flags);
}

export function sendDescriptor(socket: number, descriptor: number): void {
  syscall('sendmsg', socket, descriptorMessage(descriptor), 0);
}

/** Undefined if the other end closed without sending one. */
export function receiveDescriptor(socket: number): number | undefined {
  const message = descriptorMessage(-1);
  syscall('recvmsg', socket, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const descriptor = message.readInt32LE(AT.descriptor);
  return descriptor < 0 ? undefined : descriptor;
}

function descriptorMessage(descriptor: number): Buffer {
  const block = Buffer.alloc(AT.data + 1);
  const address = (offset: number): bigint => addressOf(block) + BigInt(offset);
  words(0, 0, address(AT.vector), 1, address(AT.control), AT.data - AT.control, 0).copy(block);
  words(address(AT.data), 1).copy(block, AT.vector);
  ints(AT.descriptor + 4 - AT.control, 0, LEVEL.SOCKET, SCM_RIGHTS, descriptor).copy(block, AT.control);
  return block;
}
