import { mkdir, open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { SkillError } from '../core/errors.js';
import { cannotStore, type FileReader, type FileStore, type FileWriter } from './file-store.js';

/** A single machine's files, in its state folder. */
export class DiskStore implements FileStore {
  readonly #folder: string;

  constructor(stateDir: string) {
    this.#folder = join(stateDir, 'files');
  }

  async create(id: string): Promise<FileWriter> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 }).catch(cannotStore);
    const handle = await open(join(this.#folder, id), 'wx', 0o600).catch(cannotStore);
    return {
      write: (bytes) => handle.writeFile(bytes).catch(cannotStore),
      finish: () => handle.datasync().then(() => handle.close(), cannotStore),
      abandon: () => handle.close().catch(() => {}),
    };
  }

  async open(id: string): Promise<FileReader | undefined> {
    const handle = await open(join(this.#folder, id)).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') return undefined;
      throw new SkillError('STORE_UNAVAILABLE', `The file cannot be opened (${error.code}).`, { cause: error });
    });
    return (
      handle && {
        read: async (buffer) => (await handle.read(buffer, 0, buffer.length)).bytesRead,
        close: () => handle.close().catch(() => {}),
        stream: () => handle.createReadStream(),
      }
    );
  }

  remove(id: string): Promise<void> {
    return rm(join(this.#folder, id), { force: true });
  }
}
