import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export function digestOf(parts: Iterable<string | Uint8Array>): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(`${Buffer.byteLength(part)}:`).update(part);
  return hash.digest('hex').slice(0, 32);
}

/** Identifies the code that checks manifests and builds snapshots, so that nothing made by other code is reused. */
export function digestOfBuild(): string {
  const built = fileURLToPath(new URL('..', import.meta.url));
  const files = ['catalog', 'skill'].flatMap((room) =>
    readdirSync(join(built, room), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.js'))
      .map((name) => join(built, room, name)),
  );
  return digestOf([join(built, '../package.json'), ...files.sort()].map((file) => readFileSync(file)));
}
