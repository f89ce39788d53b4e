import type { FileReader, FileStore, FileWriter } from '../../../files/file-store.js';
import { Bucket, ignoring, textsOf } from './bucket.js';
import { Download } from './download.js';
import type { ObjectStore } from './settings.js';
import { Upload } from './upload.js';

/** A cluster's files, as the objects of a bucket. */
export class S3Store implements FileStore {
  readonly #bucket: Bucket;
  readonly #folders: string[];

  constructor(config: ObjectStore, dir: string) {
    this.#bucket = new Bucket(config, dir);
    this.#folders = config.prefix?.split('/').filter((name) => name !== '') ?? [];
  }

  async create(id: string): Promise<FileWriter> {
    return new Upload(this.#bucket, this.#keyOf(id));
  }

  async open(id: string): Promise<FileReader | undefined> {
    const key = this.#keyOf(id);
    const answer = await this.#bucket.open({ method: 'GET', key }).catch(ignoring('NoSuchKey'));
    return answer && new Download(this.#bucket, key, answer);
  }

  async remove(id: string): Promise<void> {
    const key = this.#keyOf(id);
    // The parts of an unfinished upload show in no list of objects, and take room until it is aborted.
    const { xml } = await this.#bucket.ask({ method: 'GET', query: { uploads: '', prefix: key } });
    for (const uploadId of textsOf(xml, 'UploadId'))
      await this.#bucket.ask({ method: 'DELETE', key, query: { uploadId } }).catch(ignoring('NoSuchUpload'));
    await this.#bucket.ask({ method: 'DELETE', key }).catch(ignoring('NoSuchKey'));
  }

  #keyOf(id: string): string {
    return [...this.#folders, id].join('/');
  }
}
