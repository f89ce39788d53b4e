import type { KeyObject } from 'node:crypto';
import { createGunzip } from 'node:zlib';
import { z } from 'zod';
import type { Files } from '../../build/source.js';
import { skillId } from '../../catalog/manifest/manifest-schema.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { digestOfFiles, EntryChecker, refusal, type SizeLimits, sortedPaths } from './contents.js';
import { refuseNewerFormat } from './format-version.js';
import { SIGNER, signPackage, verifyPackage } from './signature.js';
import { damaged, TarReader, writeTar } from './tar.js';

/** The files of one folder under skills/, from wherever they came. */
export interface SkillPackage {
  /** The name of its folder: for a single skill, the id. */
  name: string;
  files: Files;
  digest: string;
  /** Set only once the signature is verified. */
  signer?: string | undefined;
}

const FORMAT = 1;
/** Every format is a gzipped tar that starts with this file, so that any reader can tell that it is too old. */
const LABEL = 'skillyard-package.json';
const MAX_LABEL_BYTES = 64 * 1024;
const FILES = 'skill/';

const labelSchema = z.object({
  format: z.literal(FORMAT),
  name: z.string().refine((name) => skillId.safeParse(name).data === name),
  digest: z.string(),
  signature: z.object({ signer: z.string().regex(SIGNER), value: z.string() }).optional(),
});

export async function writePackage({ name, files, digest }: SkillPackage, key?: KeyObject): Promise<Uint8Array> {
  const label = { format: FORMAT, name, digest, signature: key && signPackage(name, digest, key) };
  const tar = writeTar([
    [LABEL, Buffer.from(`${JSON.stringify(label, null, 2)}\n`)],
    ...sortedPaths(files).map((path): [string, Buffer] => [FILES + path, files.get(path) as Buffer]),
  ]);
  // Node's zlib gives other bytes on other versions and processors.
  return (await import('fflate')).gzipSync(tar, { level: 6, mem: 8, mtime: 0 });
}

/** Checks paths, sizes, digest and signature, in memory. The bytes may be hostile. */
export async function readPackage(bytes: Uint8Array, limits: SizeLimits): Promise<SkillPackage> {
  if (!isGzip(bytes)) throw notAPackage();
  const inflated = createGunzip({ chunkSize: 256 * 1024 }).end(bytes);
  try {
    const tar = new TarReader(inflated);
    const { name, digest, signature } = await readLabel(tar);
    const checker = new EntryChecker(limits);
    const files: Files = new Map();
    for (let entry = await tar.next(); entry; entry = await tar.next()) {
      if (!entry.path.startsWith(FILES)) throw refusal(entry.path, `lies outside ${FILES}`);
      const path = entry.path.slice(FILES.length);
      checker.check(path, entry.size);
      files.set(path, await tar.content(entry.size));
    }
    if (digestOfFiles(files) !== digest) throw damaged('its files do not match its digest');
    if (signature) verifyPackage(name, digest, signature);
    return { name, files, digest, signer: signature?.signer };
  } catch (error) {
    throw error instanceof SkillError ? error : damaged(messageOf(error));
  } finally {
    inflated.destroy();
  }
}

/** By its first entry alone. */
export async function isPackage(bytes: Uint8Array): Promise<boolean> {
  if (!isGzip(bytes)) return false;
  const inflated = createGunzip().end(bytes);
  const first = await new TarReader(inflated).next().catch(() => undefined);
  inflated.destroy();
  return first?.path === LABEL;
}

/** The most that an archive within the limits can take: each file may need six blocks beside its content. */
export function maxArchiveBytes({ code_bytes, code_files }: SizeLimits): number {
  return code_bytes + code_files * 3072 + MAX_LABEL_BYTES;
}

async function readLabel(tar: TarReader): Promise<z.infer<typeof labelSchema>> {
  const first = await tar.next().catch((error: unknown) => {
    throw error instanceof SkillError ? notAPackage() : error;
  });
  if (first?.path !== LABEL || first.size > MAX_LABEL_BYTES) throw notAPackage();
  const written: unknown = JSON.parse(String(await tar.content(first.size)));
  refuseNewerFormat('The package', written, FORMAT);
  const label = labelSchema.safeParse(written).data;
  if (!label) throw damaged(`${LABEL} is not valid`);
  return label;
}

function isGzip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

function notAPackage(): SkillError {
  return new SkillError(
    'INVALID_INPUT',
    'The file is not a Skillyard package. Make one with "skillyard pack", or name the skill\'s folder instead.',
  );
}
