import { randomBytes } from 'node:crypto';
import { FILE_REF_PREFIX, isFileRef } from '../../core/file-ref.js';

/** The references that one process may give its new files. None comes twice, so a reference never changes its content. */
export class RefRange {
  readonly prefix = FILE_REF_PREFIX + randomBytes(12).toString('hex');
  #last = '';

  claim(ref: unknown): void {
    if (!isFileRef(ref) || !ref.startsWith(this.prefix) || ref <= this.#last)
      throw new Error('This process may not use that reference.');
    this.#last = ref;
  }
}
