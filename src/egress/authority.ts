import { KeyObject, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { X509Certificate } from '@peculiar/x509';
import { LRUCache } from 'lru-cache';
import { DAY_MS } from '../core/durations.js';
import { LOCALHOST_NAMES } from './allowlist.js';

type Library = typeof import('@peculiar/x509');

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const OWN_DAYS = 3650;
const SERVER_DAYS = 30;

/**
 * A certificate authority whose key cannot be exported, and ends with this process. Its certificates have the
 * extensions that Python's strict verification demands.
 */
export class Authority {
  readonly pem: string;
  readonly #x509: Library;
  readonly #certificate: X509Certificate;
  readonly #keys: webcrypto.CryptoKeyPair;
  readonly #contexts = new LRUCache<string, Promise<SecureContext>>({ max: 256, ttl: DAY_MS });

  private constructor(x509: Library, certificate: X509Certificate, keys: webcrypto.CryptoKeyPair) {
    this.pem = `${certificate.toString('pem')}\n`;
    this.#x509 = x509;
    this.#certificate = certificate;
    this.#keys = keys;
  }

  static async create(commonName: string): Promise<Authority> {
    // The library needs this to be loaded first.
    await import('reflect-metadata');
    const x509 = await import('@peculiar/x509');
    const keys = await newKeys(false);
    const certificate = await x509.X509CertificateGenerator.createSelfSigned({
      name: `CN=${commonName}`,
      keys,
      signingAlgorithm: ALGORITHM,
      ...validFor(OWN_DAYS),
      extensions: [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
        await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    return new Authority(x509, certificate, keys);
  }

  /** For a server with this canonical name or address. */
  contextFor(host: string): Promise<SecureContext> {
    let context = this.#contexts.get(host);
    if (!context) this.#contexts.set(host, (context = this.#issue(host)));
    return context;
  }

  async #issue(host: string): Promise<SecureContext> {
    const x509 = this.#x509;
    const names = LOCALHOST_NAMES.includes(host) ? LOCALHOST_NAMES : [host];
    const { publicKey, privateKey } = await newKeys(true);
    const certificate = await x509.X509CertificateGenerator.create({
      subject: 'CN=Skillyard',
      issuer: this.#certificate.subjectName,
      publicKey,
      signingKey: this.#keys.privateKey,
      signingAlgorithm: ALGORITHM,
      ...validFor(SERVER_DAYS),
      extensions: [
        new x509.SubjectAlternativeNameExtension(names.map(alternativeName)),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.SubjectKeyIdentifierExtension.create(publicKey),
        await x509.AuthorityKeyIdentifierExtension.create(this.#keys.publicKey),
      ],
    });
    const key = KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' });
    return createSecureContext({ cert: certificate.toString('pem'), key });
  }
}

function alternativeName(value: string): { type: 'ip' | 'dns'; value: string } {
  return { type: isIP(value) ? 'ip' : 'dns', value };
}

function newKeys(exportable: boolean): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, exportable, ['sign', 'verify']);
}

function validFor(days: number): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + days * DAY_MS) };
}
