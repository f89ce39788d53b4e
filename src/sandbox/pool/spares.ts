import type { Skill } from '../../core/skill.js';
import type { GuestProcess } from '../process/guest-process.js';
import type { LaunchOptions } from '../sandbox.js';

/** The default of `limits.memory_mb`. A heap limit is fixed at boot, so spares fit only such skills. */
export const SPARE_MEMORY_MB = 128;

/** The seccomp filter is fixed at boot too, and only a skill with hosts may receive sockets. So spares come in two kinds. */
export function takesSockets(allowedHosts: readonly string[]): boolean {
  return process.platform === 'linux' && allowedHosts.length > 0;
}

/** For each of the two spares, whether it takes sockets. A project with both kinds of skill gets one of each. */
export function wantedSpares(skills: Iterable<Skill>): boolean[] {
  const kinds = [...skills]
    .filter(({ manifest }) => manifest.kind === 'code' && !manifest.programs)
    .map(({ allowedHosts }) => takesSockets(allowedHosts));
  return [kinds.includes(true) && !kinds.includes(false), kinds.includes(true)];
}

/** A command starts its one spare before it knows the skill. Unless processes are `lasting`, the tunnel is quicker than a new start. */
export function fitsSpare(options: LaunchOptions, { dying, confined }: GuestProcess, lasting: boolean): boolean {
  if (dying || options.memoryMb !== SPARE_MEMORY_MB) return false;
  if (options.scratchBytes !== undefined || options.python || options.folders) return false;
  return confined.takesSockets ? options.takesSockets === true : !(options.takesSockets && lasting);
}

export function compareSpares(
  wanted: readonly boolean[],
  spares: Iterable<GuestProcess>,
): { missing: boolean[]; unwanted: GuestProcess[] } {
  const missing = [...wanted];
  const unwanted: GuestProcess[] = [];
  for (const spare of spares) {
    if (spare.dying) continue;
    const place = missing.indexOf(spare.confined.takesSockets === true);
    if (place === -1) unwanted.push(spare);
    else missing.splice(place, 1);
  }
  return { missing, unwanted };
}
