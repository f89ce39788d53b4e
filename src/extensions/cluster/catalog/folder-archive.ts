import { hash } from 'node:crypto';
import { EntryChecker, type SizeLimits, sortedPaths } from '../../../authoring/packages/contents.js';
import type { Files } from '../../../build/source.js';

/** The format in which nodes exchange a folder: one line of JSON with each file's path and size, and then the files. */
export interface FolderArchive {
  digest: string;
  bytes: Buffer;
}

/** The same files always give the same bytes. Throws for files that `unpackFolder` would refuse. */
export function packFolder(files: Files, limits: SizeLimits): FolderArchive {
  const checker = new EntryChecker(limits);
  const contents = sortedPaths(files).map((path) => [path, files.get(path) as Buffer] as const);
  for (const [path, { length }] of contents) checker.check(path, length);
  const header = Buffer.from(`${JSON.stringify(contents.map(([path, { length }]) => [path, length]))}\n`);
  const bytes = Buffer.concat([header, ...contents.map(([, content]) => content)]);
  return { digest: hash('sha256', bytes), bytes };
}

/** Throws unless the bytes have this digest, and every path stays inside the folder. */
export function unpackFolder({ digest, bytes }: FolderArchive, limits: SizeLimits): Files {
  if (hash('sha256', bytes) !== digest) throw new Error('Its content in the database does not match its digest.');
  const checker = new EntryChecker(limits);
  const files: Files = new Map();
  let at = bytes.indexOf('\n') + 1;
  for (const [path, size] of JSON.parse(bytes.toString('utf8', 0, at)) as [string, number][]) {
    const content = bytes.subarray(at, (at += size));
    checker.check(path, content.length);
    files.set(path, content);
  }
  return files;
}
