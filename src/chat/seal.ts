import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { ProjectKey } from '../access/project-key.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts what a row holds, and binds it to the row's id. */
export class Seal<Content> {
  readonly #projectKey: ProjectKey;
  #key: Buffer | undefined;

  constructor(projectKey: ProjectKey) {
    this.#projectKey = projectKey;
  }

  close(id: string, content: Content): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#derived(), nonce).setAAD(Buffer.from(id));
    const body = [cipher.update(JSON.stringify(content)), cipher.final()];
    return Buffer.concat([nonce, cipher.getAuthTag(), ...body]).toString('base64');
  }

  /** Undefined for a row that was altered, or written under another key. */
  open({ id, sealed }: { id: string; sealed: string }): Content | undefined {
    const key = this.#derived();
    const bytes = Buffer.from(sealed, 'base64');
    const start = NONCE_BYTES + TAG_BYTES;
    try {
      const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(id)).setAuthTag(bytes.subarray(NONCE_BYTES, start));
      return JSON.parse(Buffer.concat([decipher.update(bytes.subarray(start)), decipher.final()]).toString());
    } catch {
      return undefined;
    }
  }

  #derived(): Buffer {
    return (this.#key ??= this.#projectKey.derive('chat'));
  }
}
