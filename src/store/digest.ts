import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { packageFile } from '../core/package-file.js';

export function digestOf(parts: Iterable<string | Uint8Array>): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(`${Buffer.byteLength(part)}:`).update(part);
  return hash.digest('hex').slice(0, 32);
}

/** Identifies the code that checks manifests and builds snapshots, so that nothing made by other code is reused. */
export function digestOfBuild(): string {
  return readFileSync(packageFile('dist/build-id'), 'utf8');
}
