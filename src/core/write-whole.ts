import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** No reader ever sees half of the file. */
export function writeWhole(file: string, content: string | Uint8Array, { flush = false } = {}): void {
  const draft = join(dirname(file), `.${randomUUID()}.tmp`);
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(draft, content, { flush });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
