import { DEFAULT_SETTINGS } from '../../config/settings.js';
import { messageOf, SkillError } from '../../core/errors.js';
import type { SandboxChoice } from '../confine/choose-confinement.js';
import type { SandboxCheck } from '../confine/diagnosis.js';
import { nodeInterpreter } from '../confine/node-interpreter.js';
import { forgetProof, recallProof, rememberProof } from '../confine/remembered-proof.js';
import { isKnownArchitecture } from '../launcher/syscall-numbers.js';
import type { TreeLauncher } from './program-tree.js';
import { programSettings } from './program-settings.js';
import type { Programs, ProgramsOptions } from './programs.js';

/** Gives a way to start programs that has held against a probe of its own. Rejects with `SKILL_UNAVAILABLE` otherwise. */
export async function openPrograms(mode: SandboxChoice['mode'], options: ProgramsOptions): Promise<Programs> {
  try {
    if (mode === 'weak') throw new Error('`sandbox: weak` cannot confine them. Use the kernel sandbox');
    const subject = { stateDir: options.stateDir, mode, programs: true };
    const { Programs } = await import('./programs.js');
    if (!recallProof(subject)) {
      const { probePrograms } = await import('./probe-programs.js');
      await probePrograms(options, await openLauncher());
      // Without the record, the next start only probes again.
      await rememberProof(subject, { libraries: options.node.libraries }).catch(() => {});
    }
    return new Programs(options, await openLauncher());
  } catch (cause) {
    const message = `Skills cannot start programs here: ${messageOf(cause).replace(/\.$/, '')}.`;
    throw new SkillError('SKILL_UNAVAILABLE', message, { cause });
  }
}

/** Never fails: a project may well have no skills with programs, and `check` reports those that cannot run. */
export async function diagnosePrograms({ stateDir, mode }: SandboxChoice, libraries: string[]): Promise<SandboxCheck> {
  const settings = programSettings(DEFAULT_SETTINGS, stateDir);
  await forgetProof({ stateDir, mode, programs: true });
  try {
    await (await openPrograms(mode, { stateDir, settings: () => settings, node: nodeInterpreter(libraries) })).close();
    return { name: 'programs', ok: true, detail: 'Programs are confined like the skill that starts them.' };
  } catch (error) {
    return { name: 'programs', ok: true, detail: messageOf(error) };
  }
}

async function openLauncher(): Promise<TreeLauncher> {
  if (process.platform === 'darwin') return (await import('./seatbelt/trees.js')).openSeatbeltTrees();
  if (process.platform !== 'linux' || !isKnownArchitecture(process.arch)) {
    throw new Error('they are confined only on macOS, and on Linux on x64 or arm64');
  }
  // These load koffi and Linux's system calls.
  const [{ Supervisor }, { launchTree }] = await Promise.all([import('./supervisor.js'), import('./launch-tree.js')]);
  const supervisor = new Supervisor();
  return { launch: (launch) => launchTree(supervisor, launch), close: () => supervisor.close() };
}
