import { createHash, randomUUID } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { release, version } from 'node:os';
import { dirname, join } from 'node:path';
import type { SandboxChoice } from './choose-confinement.js';
import { LAUNCHER } from './linux.js';

interface Proof {
  libraries: string[];
  fingerprint: string;
}

/** Node's libraries, if the probe has held with this very kernel, user, Node and build of Skillyard. */
export function recallProof(choice: SandboxChoice): string[] | undefined {
  try {
    const proof = JSON.parse(readFileSync(proofPath(choice), 'utf8')) as Proof;
    return proof.fingerprint === fingerprint(proof.libraries) ? proof.libraries : undefined;
  } catch {
    return undefined;
  }
}

export async function rememberProof(choice: SandboxChoice, libraries: string[]): Promise<void> {
  const path = proofPath(choice);
  const proof: Proof = { libraries, fingerprint: fingerprint(libraries) };
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(draft, JSON.stringify(proof));
  await rename(draft, path);
}

export async function forgetProof(choice: SandboxChoice): Promise<void> {
  // A state folder that cannot be written fails every launch as well.
  await rm(proofPath(choice), { force: true }).catch(() => {});
}

/** One for each Node, so that an editor's and a shell's do not keep replacing each other's. */
function proofPath({ stateDir, mode }: SandboxChoice): string {
  return join(stateDir, 'probes', `${mode}-${process.version}.json`);
}

/** Every build and every install writes the launcher anew, so it stands for all of Skillyard. */
function fingerprint(libraries: string[]): string {
  const files = [process.execPath, LAUNCHER, ...libraries].map((path) => {
    const { ino, size, ctimeMs } = statSync(path);
    return [path, ino, size, ctimeMs];
  });
  const facts = [release(), version(), process.getuid?.(), process.env.LD_LIBRARY_PATH, files];
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex');
}
