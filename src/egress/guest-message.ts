import { isObject } from '../core/json.js';
import { CHUNK_BYTES } from '../core/network-messages.js';

const MAX_HOST_LENGTH = 1024;
const MAX_DATA_LENGTH = Math.ceil(CHUNK_BYTES / 3) * 4;
const ERROR_CODE = /^[A-Z][A-Z\d_]{0,63}$/;

export type GuestMessage = { id: number; call: number | undefined } & (
  | { method: 'net.connect'; host: string; port: number }
  | { method: 'net.lookup'; host: string }
  | { method: 'net.data'; data: Buffer }
  | { method: 'net.ended'; code: string | undefined }
  | { method: 'net.ack' | 'net.end' | 'net.close' | 'net.sent' | 'net.heard' }
);

/** Throws on anything that an honest guest would not send. */
export function readGuestMessage(method: string, params: unknown): GuestMessage {
  const malformed = (field: string): Error => new Error(`A network message has no valid ${field}.`);
  if (!isObject(params)) throw malformed('params');
  const { id, host, port, data, code } = params;
  const call = params.call ?? undefined;
  if (!isWhole(id)) throw malformed('id');
  if (call !== undefined && !isWhole(call)) throw malformed('call');
  switch (method) {
    case 'net.connect':
    case 'net.lookup':
      if (typeof host !== 'string' || host.length > MAX_HOST_LENGTH) throw malformed('host');
      if (method === 'net.lookup') return { method, id, call, host };
      if (!isWhole(port) || port > 65_535) throw malformed('port');
      return { method, id, call, host, port };
    case 'net.data': {
      if (typeof data !== 'string' || data.length > MAX_DATA_LENGTH) throw malformed('data');
      const bytes = Buffer.from(data, 'base64');
      // Decoding skips what is not base64, which shows in the length.
      if (bytes.length > CHUNK_BYTES || Math.ceil(bytes.length / 3) * 4 !== data.length) throw malformed('data');
      return { method, id, call, data: bytes };
    }
    case 'net.ended':
      if (code !== undefined && !(typeof code === 'string' && ERROR_CODE.test(code))) throw malformed('code');
      return { method, id, call, code };
    case 'net.sent':
    case 'net.heard':
    case 'net.ack':
    case 'net.end':
    case 'net.close':
      return { method, id, call };
    default:
      throw malformed('method');
  }
}

function isWhole(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}
