import { isKnownArchitecture } from '../launcher/syscall-numbers.js';
import type { Confinement, Interpreter } from './confinement.js';
import { linuxConfinement } from './linux.js';
import { nodeInterpreter } from './node-interpreter.js';
import { seatbeltConfinement } from './seatbelt.js';
import { weakConfinement } from './weak.js';

export interface SandboxChoice {
  stateDir: string;
  mode: 'kernel' | 'weak';
  /** Guests trust this authority in place of the host's extra ones. */
  caFile?: string | undefined;
}

export function chooseConfinement(
  mode: SandboxChoice['mode'],
  libraries: string[],
  bundles?: Record<string, string>,
): Confinement {
  return confine(mode, nodeInterpreter(libraries, bundles));
}

/** Throws where this system has no kernel sandbox. Only the operator's choice ever gives the weak one. */
export function confine(mode: SandboxChoice['mode'], interpreter: Interpreter): Confinement {
  const { platform, arch } = process;
  if (mode === 'weak') return weakConfinement(interpreter);
  if (platform === 'darwin') return seatbeltConfinement(interpreter);
  if (platform === 'linux' && isKnownArchitecture(arch)) return linuxConfinement(interpreter, arch);
  throw new Error(`there is no kernel sandbox for ${platform} on ${arch}`);
}
