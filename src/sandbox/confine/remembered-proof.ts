import { createHash, randomUUID } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { release, version } from 'node:os';
import { dirname, join } from 'node:path';
import type { SandboxChoice } from './choose-confinement.js';
import { LAUNCHER } from '../launcher/start.js';

/** Node's sandbox, that of the Python at this path, or that of programs. */
type Subject = SandboxChoice & { python?: string; programs?: boolean };

/** What an interpreter turned out to need. */
interface Needs {
  libraries: string[];
}

/** Its needs, if the probe has held with this very kernel, user, interpreter and build of Skillyard. */
export function recallProof<Found extends Needs>(subject: Subject): Found | undefined {
  try {
    const proof = JSON.parse(readFileSync(proofPath(subject), 'utf8')) as Found & { fingerprint: string };
    return proof.fingerprint === fingerprint(proof.libraries) ? proof : undefined;
  } catch {
    return undefined;
  }
}

export async function rememberProof(subject: Subject, needs: Needs): Promise<void> {
  const path = proofPath(subject);
  const proof = { ...needs, fingerprint: fingerprint(needs.libraries) };
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(draft, JSON.stringify(proof));
  await rename(draft, path);
}

export async function forgetProof(subject: Subject): Promise<void> {
  // A state folder that cannot be written fails every launch as well.
  await rm(proofPath(subject), { force: true }).catch(() => {});
}

/** One for each Node, so that an editor's and a shell's do not keep replacing each other's. */
function proofPath({ stateDir, mode, python, programs }: Subject): string {
  const suffix =
    python === undefined ? '' : `-python-${createHash('sha256').update(python).digest('hex').slice(0, 16)}`;
  return join(stateDir, 'probes', `${mode}-${process.version}${suffix}${programs ? '-programs' : ''}.json`);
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
