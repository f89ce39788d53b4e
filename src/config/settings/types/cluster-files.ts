/** An S3-compatible store. */
export interface ObjectStore {
  bucket: string;
  /** Without it, Amazon's for the region. */
  endpoint?: string | undefined;
  region: string;
  access_key_id: string;
  secret_access_key: string;
  session_token?: string | undefined;
  /** The folder of the bucket that holds the files. */
  prefix?: string | undefined;
  /** Whether the bucket is named in the path, and not in the host. By default it is where there is an `endpoint`. */
  path_style?: boolean | undefined;
}
