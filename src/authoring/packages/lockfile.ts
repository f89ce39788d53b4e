import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { parsePackageFile } from '../../build/package-file.js';
import { readBounded } from '../../config/read-bounded.js';
import { nameOf } from '../../config/yaml/finding.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { depthOf, isLeftOut, MAX_DEPTH, PACKAGES_LOCKFILE, SKILLS } from '../../core/layout.js';
import { staysInside } from './contents.js';
import { refuseNewerFormat } from './format-version.js';
import { SIGNER } from './signature.js';

export const LOCKFILE = PACKAGES_LOCKFILE;

const FORMAT = 1;
const MAX_BYTES = 16 * 1024 * 1024;

const sourceSchema = z.discriminatedUnion('type', [
  z.looseObject({ type: z.literal('archive'), path: z.string().min(1) }),
  z.looseObject({ type: z.literal('folder'), path: z.string().min(1) }),
  z.looseObject({
    type: z.literal('git'),
    url: z.string(),
    ref: z.string().optional(),
    commit: z.string().regex(/^[0-9a-f]{40}$/),
    path: z.string().optional(),
  }),
  z.looseObject({ type: z.literal('market'), url: z.string(), skill: z.string(), version: z.string() }),
]);
// Loose, so that keys which a later version adds within this format survive a write by this one.
const entrySchema = z.looseObject({
  name: z.string(),
  version: z.string().optional(),
  digest: z.string().regex(/^sha256:[0-9a-f]{64}$/),
  signer: z.string().regex(SIGNER).optional(),
  source: sourceSchema,
  names: z.record(z.string(), z.string().regex(/^[\w-]+$/)).optional(),
});
const lockSchema = z.looseObject({ format: z.literal(FORMAT), packages: z.record(z.string(), entrySchema) });

export type Source = z.infer<typeof sourceSchema>;
export type LockEntry = z.infer<typeof entrySchema>;
/** Its packages are keyed by folder, such as `skills/greet`. */
export type Lock = z.infer<typeof lockSchema>;

export function readLock(dir: string): Lock {
  const path = join(dir, LOCKFILE);
  if (!existsSync(path)) return { format: FORMAT, packages: {} };
  const written = parse(path);
  refuseNewerFormat(LOCKFILE, written, FORMAT);
  const { data, error } = lockSchema.safeParse(written);
  const [issue] = error?.issues ?? [];
  if (!data) throw unreadable(`${nameOf(issue?.path.map(String) ?? [])} is wrong (${issue?.message})`);
  const folders = isObject(written.packages) ? Object.keys(written.packages) : [];
  const stray = folders.find((folder) => !isInstallFolder(folder));
  if (stray !== undefined) throw unreadable(`${JSON.stringify(stray)} is not a folder under ${SKILLS}/`);
  return data;
}

/** Sorted by folder, so that two people's changes merge. */
export function formatLock(lock: Lock): string {
  const packages = Object.fromEntries(Object.entries(lock.packages).sort(([a], [b]) => (a < b ? -1 : 1)));
  return `${JSON.stringify({ ...lock, packages }, null, 2)}\n`;
}

export function isInstallFolder(folder: string): boolean {
  const placed = folder.startsWith(`${SKILLS}/`) && depthOf(folder) <= MAX_DEPTH;
  return placed && staysInside(folder) && !folder.split('/').some(isLeftOut);
}

function parse(path: string): Record<string, unknown> {
  let bytes: Buffer | undefined;
  try {
    bytes = readBounded(path, MAX_BYTES, 'the limit');
    return parsePackageFile(bytes);
  } catch (error) {
    if (!bytes) throw unreadable(messageOf(error));
    if (bytes.includes('\n<<<<<<< ')) throw unreadable('it has a merge conflict');
    throw unreadable(`it is not JSON in UTF-8 (${messageOf(error)})`);
  }
}

function unreadable(cause: string): SkillError {
  return new SkillError('INVALID_INPUT', `${LOCKFILE} cannot be read: ${cause}. Mend it, or take it back from git.`);
}
