import type { Socket } from 'node:net';
import { addressBytes } from './socket-address.js';

export const RCODE = { OK: 0, FAILURE: 2, NO_SUCH_NAME: 3 } as const;

const HEADER_BYTES = 12;
const MAX_LABEL_BYTES = 63;
const MAX_NAME_BYTES = 255;
/** With the longest name, this many IPv6 records still fit the 512 bytes of a plain UDP answer. */
const MAX_RECORDS = 8;
const ADDRESS_BYTES_BY_TYPE: Record<number, number> = { 1: 4, 28: 16 };
const RESPONSE_WITH_RECURSION = 0x8180;
const POINTER_TO_QUESTION = 0xc00c;
const CLASS_IN = 1;

export interface Query {
  name: string;
  /** An A or AAAA query. Any other kind gets no records. */
  wantsAddress: boolean;
  answer(code: number, addresses?: readonly string[]): Buffer;
}

/** Reads the one question of a DNS query (RFC 1035). Undefined for anything else. */
export function readQuery(message: Buffer): Query | undefined {
  if (message.length < HEADER_BYTES || message.readUInt8(2) >= 0x08 || message.readUInt16BE(4) !== 1) return undefined;
  const labels: string[] = [];
  let offset = HEADER_BYTES;
  for (let length = message[offset++]; length !== 0; length = message[offset++]) {
    if (length === undefined || length > MAX_LABEL_BYTES) return undefined;
    labels.push(message.toString('latin1', offset, offset + length));
    offset += length;
    if (offset >= HEADER_BYTES + MAX_NAME_BYTES) return undefined;
  }
  if (offset + 4 > message.length) return undefined;
  const type = message.readUInt16BE(offset);
  return {
    name: labels.join('.').toLowerCase(),
    wantsAddress: type in ADDRESS_BYTES_BY_TYPE,
    answer(code, addresses = []) {
      // A lifetime of zero, since the host remembers only so many of the addresses that it has told.
      const records = addresses
        .map(addressBytes)
        .filter(({ length }) => length === ADDRESS_BYTES_BY_TYPE[type])
        .slice(0, MAX_RECORDS)
        .map((bytes) => Buffer.concat([shorts(POINTER_TO_QUESTION, type, CLASS_IN, 0, 0, bytes.length), bytes]));
      const header = shorts(message.readUInt16BE(0), RESPONSE_WITH_RECURSION | code, 1, records.length, 0, 0);
      return Buffer.concat([header, message.subarray(HEADER_BYTES, offset + 4), ...records]);
    },
  };
}

/** DNS over TCP: each message follows its length. One query is served at a time, so a flood waits in the kernel. */
export async function serveDnsStream(
  socket: Socket,
  answer: (query: Buffer) => Promise<Buffer | undefined>,
): Promise<void> {
  let unread = Buffer.alloc(0);
  for await (const chunk of socket) {
    unread = Buffer.concat([unread, chunk as Buffer]);
    while (unread.length >= 2 && unread.length >= 2 + unread.readUInt16BE(0)) {
      const end = 2 + unread.readUInt16BE(0);
      const reply = await answer(unread.subarray(2, end));
      if (!reply) return;
      unread = unread.subarray(end);
      await new Promise((resolve) => socket.write(Buffer.concat([shorts(reply.length), reply]), resolve));
    }
  }
}

function shorts(...values: number[]): Buffer {
  return Buffer.from(Uint16Array.from(values).buffer).swap16();
}
