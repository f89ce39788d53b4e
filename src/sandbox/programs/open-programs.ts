import { messageOf, SkillError } from '../../core/errors.js';
import type { SandboxChoice } from '../confine/choose-confinement.js';
import { recallProof, rememberProof } from '../confine/remembered-proof.js';
import { isKnownArchitecture } from '../launcher/syscall-numbers.js';
import type { Programs, ProgramsOptions } from './programs.js';

/** Gives a way to start programs that has held against a probe of its own. Rejects with `SKILL_UNAVAILABLE` otherwise. */
export async function openPrograms(mode: SandboxChoice['mode'], options: ProgramsOptions): Promise<Programs> {
  try {
    if (mode === 'weak') throw new Error('`sandbox: weak` cannot confine them. Use the kernel sandbox');
    if (process.platform !== 'linux' || !isKnownArchitecture(process.arch)) {
      throw new Error('they are confined only on Linux, on x64 or arm64');
    }
    const subject = { stateDir: options.stateDir, mode, programs: true };
    // These load koffi and Linux's system calls.
    const { Programs } = await import('./programs.js');
    if (!recallProof(subject)) {
      const { probePrograms } = await import('./probe-programs.js');
      await probePrograms(options);
      // Without the record, the next start only probes again.
      await rememberProof(subject, { libraries: options.node.libraries }).catch(() => {});
    }
    return new Programs(options);
  } catch (cause) {
    const message = `Skills cannot start programs here: ${messageOf(cause).replace(/\.$/, '')}.`;
    throw new SkillError('SKILL_UNAVAILABLE', message, { cause });
  }
}
