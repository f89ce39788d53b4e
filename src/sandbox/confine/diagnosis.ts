import { release } from 'node:os';
import { messageOf } from '../../core/errors.js';
import { chooseConfinement, type SandboxChoice } from './choose-confinement.js';
import { findNodeLibraries } from './node-interpreter.js';
import { type Act, runProbe } from './probe.js';

export interface SandboxCheck {
  name: string;
  ok: boolean;
  detail: string;
  fix?: string;
}

const LAST_RESORT =
  'If you trust every skill and its dependencies, `sandbox: weak` in skillyard.yaml runs them without it.';
const REPORT = 'Report this as a bug in Skillyard, with the output of `skillyard doctor`.';

/** Keyed by what the launcher, Node or `chooseConfinement` says. */
const FIXES: [RegExp, string][] = [
  [/no kernel sandbox/, 'Run Skillyard on Linux (x64 or arm64; on Windows, in WSL 2) or on macOS.'],
  [
    /Landlock is not available/,
    'Use Linux 5.13 or later with `landlock` listed in /sys/kernel/security/lsm (the `lsm=` boot parameter sets that). ' +
      "A container's seccomp profile must allow the three landlock_* calls.",
  ],
  [/file capabilities/, 'Run Skillyard with a plain copy of Node, and give the service its capabilities another way.'],
  [/koffi|Cannot find module/i, 'Install Skillyard again, with its optional dependencies.'],
  [
    /EACCES|EROFS|ENOSPC/,
    'The state folder must be writable, and it, Node and Skillyard must be reachable without the special powers of ' +
      'root, which skills lose. Run Skillyard as the user who owns the project.',
  ],
];

const BARRIERS: { name: string; acts: Act[]; kernelOnly?: true }[] = [
  {
    name: 'files',
    acts: ['read a file', 'list a folder', 'write a file', 'truncate its own files', 'change the mode of a file'],
  },
  { name: 'processes', acts: ['start a process'] },
  { name: 'signals', acts: ['signal the host'], kernelOnly: true },
  { name: 'network', acts: ['open a connection'], kernelOnly: true },
];

/** Probes the sandbox afresh. `libraries` is what Node turned out to need. */
export async function diagnose(choice: SandboxChoice): Promise<{ checks: SandboxCheck[]; libraries: string[] }> {
  const { stateDir, mode } = choice;
  try {
    const libraries = await findNodeLibraries();
    const barriers = checkBarriers(await runProbe(stateDir, chooseConfinement(mode, libraries)), mode);
    return { checks: [{ name: 'sandbox', ok: true, detail: describe(mode) }, ...barriers], libraries };
  } catch (error) {
    return {
      checks: [failure('sandbox', `A confined process did not run: ${messageOf(error)}.`, mode)],
      libraries: [],
    };
  }
}

/** Judges the acts that a probe managed. */
export function checkBarriers(managed: Act[], mode: SandboxChoice['mode']): SandboxCheck[] {
  // A process that can do nothing at all would pass every other check.
  if (!managed.includes('read its own files')) throw new Error('it cannot read its own files');
  return BARRIERS.filter(({ kernelOnly }) => mode === 'kernel' || !kernelOnly).map(({ name, acts }) => {
    const breaches = acts.filter((act) => managed.includes(act));
    return breaches.length > 0
      ? failure(`sandbox ${name}`, `A confined process could ${breaches.join(', ')}.`, mode)
      : { name: `sandbox ${name}`, ok: true, detail: `A confined process cannot ${acts.join(', ')}.` };
  });
}

function failure(name: string, detail: string, mode: SandboxChoice['mode']): SandboxCheck {
  const fix = FIXES.find(([symptom]) => symptom.test(detail))?.[1] ?? REPORT;
  return { name, ok: false, detail, fix: mode === 'kernel' ? `${fix} ${LAST_RESORT}` : fix };
}

function describe(mode: SandboxChoice['mode']): string {
  if (mode === 'weak') return "Weak: Node's permission model only, which does not hold hostile code.";
  return process.platform === 'darwin'
    ? `Seatbelt, on Darwin ${release()}.`
    : `Landlock and seccomp, on Linux ${release()}.`;
}
