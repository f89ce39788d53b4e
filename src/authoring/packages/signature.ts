import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { readBounded } from '../../config/read-bounded.js';
import { messageOf, SkillError } from '../../core/errors.js';

export interface Signature {
  signer: string;
  value: string;
}

/** A signer is its public key. */
export const SIGNER = /^ed25519:[\w-]{43}$/;

const MAX_KEY_BYTES = 16 * 1024;

/** Writes a new private key, and gives its signer. */
export function createSigningKey(file: string): string {
  const { privateKey } = generateKeyPairSync('ed25519');
  try {
    writeFileSync(file, privateKey.export({ type: 'pkcs8', format: 'pem' }), { flag: 'wx', mode: 0o600 });
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code === 'EEXIST' ? 'it exists already' : messageOf(error);
    throw new SkillError('INVALID_INPUT', `No key was written to ${file}: ${cause}. Name another file.`);
  }
  return signerOf(privateKey);
}

export function readSigningKey(file: string): KeyObject {
  try {
    const key = createPrivateKey(new TextDecoder().decode(readBounded(file, MAX_KEY_BYTES, 'the limit')));
    if (key.asymmetricKeyType === 'ed25519') return key;
  } catch {
    // Neither the cause nor the name is shown: the key itself may have been given in place of its file.
  }
  throw new SkillError(
    'INVALID_INPUT',
    '--sign must name a readable file with an Ed25519 private key, as PEM with no passphrase. "skillyard keygen --out FILE" makes one.',
  );
}

export function signPackage(name: string, digest: string, key: KeyObject): Signature {
  return { signer: signerOf(key), value: sign(null, statementOf(name, digest), key).toString('base64url') };
}

export function verifyPackage(name: string, digest: string, { signer, value }: Signature): void {
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: signer.split(':')[1] ?? '' } });
  if (verify(null, statementOf(name, digest), key, Buffer.from(value, 'base64url'))) return;
  throw new SkillError(
    'INVALID_INPUT',
    "The package's signature is wrong: it was changed after it was signed. Get a fresh copy from its author.",
  );
}

export function signerOf(key: KeyObject): string {
  return `ed25519:${createPublicKey(key).export({ format: 'jwk' }).x}`;
}

/** The first line keeps a signature from meaning anything elsewhere. */
function statementOf(name: string, digest: string): Buffer {
  return Buffer.from(`skillyard-package 1\n${name}\n${digest}\n`);
}
