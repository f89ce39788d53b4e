import type { Skill } from '../core/skill.js';

/** What a skill has of the machine. A secret can leave by each of these, as it can by a host. */
export type MachineRights = {
  programs?: string[];
  data?: 'caller' | 'shared';
  folders?: NonNullable<Skill['folders']>;
};

export function machineRightsOf({ manifest, folders }: Skill): MachineRights | undefined {
  const { programs, filesystem, isolation = 'caller' } = manifest;
  if (!programs && !filesystem.data && !folders) return undefined;
  return { ...(programs && { programs }), ...(filesystem.data && { data: isolation }), ...(folders && { folders }) };
}

/** What `now` has beyond `granted`. Each goes on from "the skill may", and names no path, since callers read it. */
export function machineGains(granted: MachineRights = {}, now: MachineRights = {}): string[] {
  const programs = (now.programs ?? []).filter((program) => !granted.programs?.includes(program));
  const keepsMore = now.data !== undefined && now.data !== granted.data && granted.data !== 'shared';
  const earlier = Object.values(granted.folders ?? {});
  const folders = Object.entries(now.folders ?? {}).filter(
    ([, { path, access }]) => !earlier.some((each) => each.path === path && [access, 'write'].includes(each.access)),
  );
  return [
    ...programs.map((program) => `run ${program}`),
    ...(keepsMore ? [now.data === 'shared' ? 'keep data that all callers share' : 'keep data'] : []),
    ...folders.map(([name, { access }]) => `${access} the folder "${name}"`),
  ];
}
