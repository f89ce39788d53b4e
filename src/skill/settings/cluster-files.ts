/** An S3-compatible store. */
export interface ObjectStore {
  bucket: string;
}
