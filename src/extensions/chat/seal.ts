import { decrypt, encrypt } from '../../auth/cipher.js';
import type { ProjectKey } from '../../auth/project-key.js';

/** Encrypts what a row holds, and binds it to the row's id. */
export class Seal<Content> {
  readonly #projectKey: ProjectKey;
  #key: Buffer | undefined;

  constructor(projectKey: ProjectKey) {
    this.#projectKey = projectKey;
  }

  close(id: string, content: Content): string {
    return encrypt(this.#derived(), JSON.stringify(content), id).toString('base64');
  }

  /** Undefined for a row that was altered, or written under another key. */
  open({ id, sealed }: { id: string; sealed: string }): Content | undefined {
    const key = this.#derived();
    try {
      return JSON.parse(decrypt(key, Buffer.from(sealed, 'base64'), id));
    } catch {
      return undefined;
    }
  }

  #derived(): Buffer {
    return (this.#key ??= this.#projectKey.derive('chat'));
  }
}
