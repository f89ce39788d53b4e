import type { FileWriter } from '../../../files/file-store.js';
import { type Bucket, ignoring, textsOf } from './bucket.js';

/** The least that S3 takes. Some stores also want every part but the last to be of one size. */
const PART_BYTES = 5 * 1024 * 1024;

/** Sends a small file in one request, and a larger one in parts. It holds one part at a time. */
export class Upload implements FileWriter {
  readonly #bucket: Bucket;
  readonly #key: string;
  readonly #etags: string[] = [];
  #part = Buffer.alloc(0);
  #filled = 0;
  #uploadId: string | undefined;
  #failure: unknown;

  constructor(bucket: Bucket, key: string) {
    this.#bucket = bucket;
    this.#key = key;
  }

  async write(bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length; ) {
      if (this.#filled === PART_BYTES) await this.#sendPart();
      const piece = bytes.subarray(at, at + PART_BYTES - this.#filled);
      const needed = this.#filled + piece.length;
      if (needed > this.#part.length) this.#part = Buffer.concat([this.#part], Math.min(needed * 4, PART_BYTES));
      this.#part.set(piece, this.#filled);
      this.#filled = needed;
      at += piece.length;
    }
  }

  async finish(): Promise<void> {
    if (this.#failure) throw this.#failure;
    if (this.#uploadId === undefined)
      await this.#bucket.ask({ method: 'PUT', key: this.#key, body: this.#part.subarray(0, this.#filled) });
    else await this.#complete(this.#uploadId);
    await this.abandon();
  }

  async abandon(): Promise<void> {
    this.#part = Buffer.alloc(0);
  }

  async #sendPart(): Promise<void> {
    const [bucket, key] = [this.#bucket, this.#key];
    try {
      this.#uploadId ??= textsOf(
        (await bucket.ask({ method: 'POST', key, query: { uploads: '' } })).xml,
        'UploadId',
      )[0];
      if (this.#uploadId === undefined) throw bucket.failure('does not answer as S3 does. Check endpoint.');
      const query = { partNumber: `${this.#etags.length + 1}`, uploadId: this.#uploadId };
      const { etag = '' } = await bucket.ask({ method: 'PUT', key, query, body: this.#part.subarray(0, this.#filled) });
      this.#etags.push(etag);
      this.#filled = 0;
    } catch (error) {
      // Half of a write may have been taken, so the file must never be finished.
      this.#failure = error;
      throw error;
    }
  }

  async #complete(uploadId: string): Promise<void> {
    const [bucket, key] = [this.#bucket, this.#key];
    await this.#sendPart();
    const parts = this.#etags.map((etag, at) => `<Part><PartNumber>${at + 1}</PartNumber><ETag>${etag}</ETag></Part>`);
    const body = Buffer.from(`<CompleteMultipartUpload>${parts.join('')}</CompleteMultipartUpload>`);
    const done = await bucket.ask({ method: 'POST', key, query: { uploadId }, body }).catch(ignoring('NoSuchUpload'));
    // A second try finds no upload when the first succeeded and its answer was lost. The file is there in that case.
    if (!done) (await bucket.open({ method: 'GET', key })).body.destroy();
  }
}
