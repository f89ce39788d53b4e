import { generateKeyPairSync, hash, type KeyObject, randomBytes, sign } from 'node:crypto';
import { isIPv4, isIPv6 } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import { DAY_MS } from '../../../core/durations.js';

const TAG = { boolean: 1, integer: 2, bits: 3, bytes: 4, oid: 6, text: 12, time: 23, sequence: 0x30, set: 0x31 };
const OID = {
  ecdsaWithSha256: '2a8648ce3d040302',
  commonName: '550403',
  subjectKey: '551d0e',
  keyUsage: '551d0f',
  altNames: '551d11',
  constraints: '551d13',
  authorityKey: '551d23',
  purposes: '551d25',
  serverAuth: '2b06010505070301',
};
const ISSUER = 'Skillyard test authority';
const TRUE = der(TAG.boolean, Buffer.of(0xff));

/**
 * A certificate authority whose key never leaves this object. Node cannot write certificates, so this lays them out
 * (RFC 5280), with the extensions that Python's strict verification demands.
 */
export class Authority {
  readonly pem: string;
  readonly #own = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  readonly #server = generateKeyPairSync('ec', { namedCurve: 'P-256' });

  constructor() {
    this.pem = this.#issue(ISSUER, this.#own.publicKey, [
      extension('constraints', sequence(TRUE), TRUE),
      extension('keyUsage', der(TAG.bits, Buffer.of(2, 0x04)), TRUE),
    ]);
  }

  /** For a server with these canonical names or addresses. */
  contextFor(hosts: string[]): SecureContext {
    const cert = this.#issue('Skillyard test server', this.#server.publicKey, [
      extension('altNames', sequence(...hosts.map(altName))),
      extension('purposes', sequence(oid('serverAuth'))),
    ]);
    return createSecureContext({ cert, key: this.#server.privateKey.export({ type: 'pkcs8', format: 'pem' }) });
  }

  #issue(subject: string, key: KeyObject, extensions: Buffer[]): string {
    const algorithm = sequence(oid('ecdsaWithSha256'));
    const keyIds = [
      extension('subjectKey', der(TAG.bytes, idOf(key))),
      extension('authorityKey', sequence(der(0x80, idOf(this.#own.publicKey)))),
    ];
    const signed = sequence(
      der(0xa0, der(TAG.integer, Buffer.of(2))),
      der(TAG.integer, Buffer.of(1), randomBytes(12)),
      algorithm,
      nameOf(ISSUER),
      sequence(timeOf(Date.now() - DAY_MS), timeOf(Date.now() + DAY_MS)),
      nameOf(subject),
      key.export({ type: 'spki', format: 'der' }),
      der(0xa3, sequence(...keyIds, ...extensions)),
    );
    const signature = der(TAG.bits, Buffer.of(0), sign('sha256', signed, this.#own.privateKey));
    const lines = sequence(signed, algorithm, signature)
      .toString('base64')
      .replace(/.{1,64}/g, '$&\n');
    return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
  }
}

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const { length } = content;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.of(tag, ...size), content]);
}

function sequence(...parts: Buffer[]): Buffer {
  return der(TAG.sequence, ...parts);
}

function oid(name: keyof typeof OID): Buffer {
  return der(TAG.oid, Buffer.from(OID[name], 'hex'));
}

function extension(name: keyof typeof OID, value: Buffer, ...critical: Buffer[]): Buffer {
  return sequence(oid(name), ...critical, der(TAG.bytes, value));
}

function nameOf(commonName: string): Buffer {
  return sequence(der(TAG.set, sequence(oid('commonName'), der(TAG.text, Buffer.from(commonName)))));
}

function timeOf(ms: number): Buffer {
  return der(TAG.time, Buffer.from(`${new Date(ms).toISOString().replace(/\D/g, '').slice(2, 14)}Z`));
}

function idOf(key: KeyObject): Buffer {
  return hash('sha256', key.export({ type: 'spki', format: 'der' }), 'buffer').subarray(0, 20);
}

function altName(host: string): Buffer {
  if (isIPv4(host)) return der(0x87, Buffer.from(host.split('.').map(Number)));
  if (!isIPv6(host)) return der(0x82, Buffer.from(host));
  const digits = (half: string): string => half.replace(/(\w+):?/g, (_, group: string) => group.padStart(4, '0'));
  const [head = '', tail = ''] = host.split('::').map(digits);
  return der(0x87, Buffer.from(head.padEnd(32 - tail.length, '0') + tail, 'hex'));
}
