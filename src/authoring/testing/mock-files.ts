import { Readable, Writable } from 'node:stream';
import type { SkillContext } from '../../core/context.js';
import { HOUR_MS } from '../../core/durations.js';
import { FILE_REF_PREFIX } from '../../core/file-ref.js';

export type MockFile = string | Uint8Array | { content: string | Uint8Array; name?: string; type?: string };

export interface StoredFile {
  ref: string;
  name: string;
  type: string;
  content: Buffer;
}

const LIFETIME_MS = 48 * HOUR_MS;

/** `context.files` in memory. Each file that the code finishes is added to `created`. */
export function createMockFiles(given: Record<string, MockFile>, created: StoredFile[]): SkillContext['files'] {
  const stored = new Map(Object.entries(given).map(([ref, file]) => [ref, toStored(ref, file)]));
  let count = 0;
  const find = (ref: string): StoredFile => {
    const file = stored.get(ref);
    if (file) return file;
    throw new Error(`There is no file ${JSON.stringify(ref)}. Give it under "files" to createMockSkillContext.`);
  };
  return {
    async describe(ref) {
      const { name, type, content } = find(ref);
      return { ref, name, type, size: content.length, expires_at: new Date(Date.now() + LIFETIME_MS).toISOString() };
    },
    open(ref) {
      // As in the sandbox, a missing file is an error of the stream.
      const chunks = function* (): Generator<Buffer> {
        yield find(ref).content;
      };
      return Readable.from(chunks(), { objectMode: false });
    },
    create(labels = {}) {
      const ref = FILE_REF_PREFIX + (++count).toString(16).padStart(32, '0');
      const chunks: Buffer[] = [];
      const writable = new Writable({
        write(chunk: Buffer, _, done) {
          chunks.push(Buffer.from(chunk));
          done();
        },
        final(done) {
          const file = toStored(ref, { ...labels, content: Buffer.concat(chunks) });
          stored.set(ref, file);
          created.push(file);
          done();
        },
      });
      return Object.assign(writable, { ref });
    },
  };
}

function toStored(ref: string, file: MockFile): StoredFile {
  const whole = typeof file === 'string' || ArrayBuffer.isView(file) ? { content: file } : file;
  const {
    name = 'file',
    type = 'application/octet-stream',
    content,
  } = whole as Extract<MockFile, { content: unknown }>;
  return { ref, name, type, content: Buffer.from(content) };
}
