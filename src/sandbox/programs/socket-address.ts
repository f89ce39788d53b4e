import { isIPv4 } from 'node:net';
import { bitsOf } from '../../egress/address-kind.js';
import type { Endpoint } from './messages.js';
import { AF } from './socket-constants.js';

const MAPPED_PREFIX = Buffer.from('00000000000000000000ffff', 'hex');

export function addressBytes(address: string): Buffer {
  return Buffer.from((bitsOf(address).match(/.{8}/g) ?? []).map((bits) => Number.parseInt(bits, 2)));
}

/** Reads a `sockaddr_in` or `sockaddr_in6`. An IPv4 address in IPv6 form comes out as IPv4, and a scope is dropped. */
export function decodeEndpoint(bytes: Buffer): Endpoint | undefined {
  const family = bytes.length >= 16 ? bytes.readUInt16LE(0) : undefined;
  if (family === AF.INET) return { address: bytes.subarray(4, 8).join('.'), port: bytes.readUInt16BE(2) };
  if (family !== AF.INET6 || bytes.length < 24) return undefined;
  const port = bytes.readUInt16BE(2);
  if (bytes.subarray(8, 20).equals(MAPPED_PREFIX)) return { address: bytes.subarray(20, 24).join('.'), port };
  const groups = bytes.toString('hex', 8, 24).replace(/.{4}(?!$)/g, '$&:');
  return { address: new URL(`http://[${groups}]`).hostname.slice(1, -1), port };
}

/** For a socket of `family`. An IPv6 address keeps its own family, which an IPv4 socket then refuses. */
export function encodeEndpoint({ address, port }: Endpoint, family: number): Buffer {
  const short = family === AF.INET && isIPv4(address);
  const bytes = Buffer.alloc(short ? 16 : 28);
  bytes.writeUInt16LE(short ? AF.INET : AF.INET6, 0);
  bytes.writeUInt16BE(port, 2);
  const prefix = short || !isIPv4(address) ? [] : [MAPPED_PREFIX];
  Buffer.concat([...prefix, addressBytes(address)]).copy(bytes, short ? 4 : 8);
  return bytes;
}
