import { hkdfSync, randomBytes } from 'node:crypto';
import { existsSync, linkSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SkillError } from '../core/errors.js';

const VARIABLE = 'SKILLYARD_KEY';
const KEY_BYTES = 32;

/** The project's one secret, from the environment or else from a file that is made on first use. */
export class ProjectKey {
  readonly #file: string;
  readonly #fromEnvironment: boolean;
  #key: Buffer | undefined;

  constructor(stateDir: string, { fromEnvironment } = { fromEnvironment: true }) {
    this.#fromEnvironment = fromEnvironment;
    this.#file = join(stateDir, 'key');
  }

  /** 32 bytes that are the same in every process of the project, and different for each purpose. */
  derive(purpose: string): Buffer {
    const fromEnvironment = this.#fromEnvironment && process.env[VARIABLE];
    this.#key ??= fromEnvironment ? decode(fromEnvironment, VARIABLE) : decode(this.#read(), this.#file);
    return Buffer.from(hkdfSync('sha256', this.#key, '', `skillyard ${purpose}`, KEY_BYTES));
  }

  #read(): string {
    if (!existsSync(this.#file)) this.#create();
    if (process.platform !== 'win32' && statSync(this.#file).mode & 0o077) {
      throw new SkillError('STORE_UNAVAILABLE', `Other users can read ${this.#file}. Run "chmod 600" on it.`, {
        retryable: false,
      });
    }
    return readFileSync(this.#file, 'utf8');
  }

  // Creating a hard link is atomic, so processes that start together agree on one key.
  #create(): void {
    const draft = `${this.#file}.${randomBytes(8).toString('hex')}`;
    try {
      writeFileSync(draft, `${randomBytes(KEY_BYTES).toString('base64')}\n`, { mode: 0o600, flush: true });
      linkSync(draft, this.#file);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

function decode(text: string, source: string): Buffer {
  const key = Buffer.from(text.trim(), 'base64');
  if (key.length === KEY_BYTES) return key;
  const message = `${source} must hold ${KEY_BYTES} bytes in base64, not ${key.length}. "openssl rand -base64 32" makes a key.`;
  throw new SkillError('STORE_UNAVAILABLE', message, { retryable: false });
}
