export interface FileInfo {
  ref: string;
  name: string;
  /** A media type. */
  type: string;
  size: number;
  /** ISO 8601. */
  expires_at: string;
}

export const FILE_REF_PREFIX = 'skillyard-file:';

const FILE_REF = /^skillyard-file:[\da-f]{32}$/;

export function isFileRef(value: unknown): value is string {
  return typeof value === 'string' && FILE_REF.test(value);
}
