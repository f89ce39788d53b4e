import { ints, syscall, words } from '../../launcher/kernel.js';
import { setStatusFlags, statusFlags } from '../descriptors.js';
import type { Endpoint } from '../messages.js';
import { decodeEndpoint } from '../socket-address.js';
import { AF, LEVEL, SOCK } from '../socket-constants.js';
import { errno, hasCode, type StoppedCall } from './stopped-call.js';

const SO_SNDTIMEO = 21;
const IPV6_V6ONLY = 26;
const MAX_ADDRESS_BYTES = 128;

/** A socket that the supervisor made for a program, and of which both hold a descriptor. */
export interface HeldSocket {
  descriptor: number;
  family: number;
  bound: boolean;
}

/** The address in the argument at `index`, whose length is in the next. */
export function readAddress(call: StoppedCall, index: number): Buffer {
  const length = call.int(index + 1);
  if (length < 2 || length > MAX_ADDRESS_BYTES) throw errno('EINVAL');
  return call.read(call.long(index), length);
}

export function readEndpoint(call: StoppedCall, index: number): Endpoint {
  const endpoint = decodeEndpoint(readAddress(call, index));
  if (!endpoint) throw errno('EAFNOSUPPORT');
  return endpoint;
}

export function setOption(descriptor: number, level: number, name: number, value: Buffer): void {
  syscall('setsockopt', descriptor, level, name, value, value.length);
}

export function getOption(descriptor: number, level: number, name: number): Buffer {
  const [value, length] = [Buffer.alloc(16), ints(16)];
  syscall('getsockopt', descriptor, level, name, value, length);
  return value.subarray(0, length.readInt32LE(0));
}

export function endpointOf(descriptor: number, side: 'getsockname' | 'getpeername'): Endpoint {
  const address = Buffer.alloc(MAX_ADDRESS_BYTES);
  syscall(side, descriptor, address, ints(address.length));
  return decodeEndpoint(address) as Endpoint;
}

/** Lets an IPv6 socket use an IPv4 address of the loopback, which is there even where IPv6 is turned off. */
export function allowIPv4({ descriptor, family }: HeldSocket): void {
  if (family === AF.INET6) setOption(descriptor, LEVEL.IPV6, IPV6_V6ONLY, ints(0));
}

export function isIPv6Only({ descriptor, family }: HeldSocket): boolean {
  return family === AF.INET6 && getOption(descriptor, LEVEL.IPV6, IPV6_V6ONLY).readInt32LE(0) !== 0;
}

export function isBlocking(descriptor: number): boolean {
  return (statusFlags(descriptor) & SOCK.NONBLOCK) === 0;
}

/** Connects without waiting. Returns whether the connection is made already. */
export function startConnect(descriptor: number, address: Buffer): boolean {
  const flags = statusFlags(descriptor);
  // The program shares the flag and could clear it again, but the filter keeps it from changing this timeout.
  setOption(descriptor, LEVEL.SOCKET, SO_SNDTIMEO, words(0, 1));
  setStatusFlags(descriptor, flags | SOCK.NONBLOCK);
  try {
    syscall('connect', descriptor, address, address.length);
    return true;
  } catch (error) {
    if (hasCode(error, 'EINPROGRESS')) return false;
    throw error;
  } finally {
    setStatusFlags(descriptor, flags);
    setOption(descriptor, LEVEL.SOCKET, SO_SNDTIMEO, words(0, 0));
  }
}
