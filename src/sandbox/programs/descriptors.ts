import { addressOf, ints, syscall, words } from '../launcher/kernel.js';
import { AF, LEVEL, SOCK } from './socket-constants.js';

const SCM_RIGHTS = 1;
const MSG_DONTWAIT = 0x40;
const MSG_CMSG_CLOEXEC = 0x40000000;
const F_GETFL = 3;
const F_SETFL = 4;

const MOST_DESCRIPTORS = 16;

/** Offsets in one block that holds a `msghdr`, its `iovec`, one byte of data, and its `cmsghdr` with the descriptors. */
const AT = { vector: 56, data: 72, control: 80, descriptors: 96 };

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

export function sendDescriptors(socket: number, descriptors: number[], flags = 0): void {
  syscall('sendmsg', socket, descriptorMessage(descriptors), flags);
}

/** Empty if the other end closed without sending any. */
export function receiveDescriptors(socket: number, { wait = false } = {}): number[] {
  const places = Array.from({ length: MOST_DESCRIPTORS }, () => -1);
  const message = descriptorMessage(places);
  syscall('recvmsg', socket, message, (wait ? 0 : MSG_DONTWAIT) | MSG_CMSG_CLOEXEC);
  return places.map((_, index) => message.readInt32LE(AT.descriptors + index * 4)).filter((each) => each >= 0);
}

function descriptorMessage(descriptors: number[]): Buffer {
  const block = Buffer.alloc(AT.descriptors + Math.ceil(descriptors.length / 2) * 8);
  const address = (offset: number): bigint => addressOf(block) + BigInt(offset);
  words(0, 0, address(AT.vector), 1, address(AT.control), block.length - AT.control, 0).copy(block);
  words(address(AT.data), 1).copy(block, AT.vector);
  const length = AT.descriptors - AT.control + descriptors.length * 4;
  ints(length, 0, LEVEL.SOCKET, SCM_RIGHTS, ...descriptors).copy(block, AT.control);
  return block;
}
