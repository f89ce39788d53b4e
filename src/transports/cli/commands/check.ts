import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { formatProblem, type Problem } from '../../../core/problem.js';
import type { Skill } from '../../../core/skill.js';
import { action, type Invocation } from '../invocation.js';
import { counted } from '../layout.js';

const MAX_NAMED = 5;
const OWN_FOLDERS = `These are this project's folders. "skillyard cluster status" compares them with what the cluster runs.`;

export function addCheck(program: Command): void {
  program
    .command('check')
    .description('check manifests, and load the code in the sandbox')
    .argument('[id]', 'one skill (default: all)')
    .action(action(check));
}

async function check(invocation: Invocation, ref: string | undefined): Promise<void> {
  const { caller, dir } = invocation;
  const { checked, problems, skills, inCluster } = await invocation.withRuntime(
    async (runtime) => ({
      ...(await runtime.skills.check(caller, ref)),
      skills: ref === undefined ? runtime.skills.callable(caller) : [runtime.skills.find(caller, ref) ?? []].flat(),
      inCluster: runtime.settings.cluster !== undefined,
    }),
    { longLived: false, localSkills: true },
  );
  // In CI, the wrong folder must not pass.
  if (checked === 0 && !existsSync(join(dir, 'skills'))) problems.push(noSkillsFolder(dir));
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  invocation.terminal.result({ ok: errors === 0, checked, problems }, () =>
    [
      ...problems.map((problem) => `${problem.severity}: ${formatProblem(problem).replaceAll('\n', '\n    ')}`),
      `Checked ${counted(checked, 'skill')}: ${counted(errors, 'error')}, ${counted(problems.length - errors, 'warning')}.`,
    ].join('\n'),
  );
  const unstated = skills.filter(({ traits, stated }) => traits.sandboxed && !stated.includes('side_effect'));
  if (unstated.length > 0) invocation.terminal.note(adviseOnEffects(unstated));
  if (inCluster) invocation.terminal.note(OWN_FOLDERS);
  if (errors > 0) invocation.markFailed();
}

function noSkillsFolder(dir: string): Problem {
  const fix = 'Run this in the project, or name the project with --dir.';
  return { severity: 'error', file: 'skills', message: `There is no such folder in ${dir}.`, fix };
}

function adviseOnEffects(skills: Skill[]): string {
  const named = skills.slice(0, MAX_NAMED).map(({ id }) => id);
  const more = skills.length > MAX_NAMED ? ` and ${skills.length - MAX_NAMED} more` : '';
  return `"side_effect" is not stated, and so counts as true, in ${named.join(', ')}${more}. For a skill that changes nothing outside itself, "side_effect: false" allows retries, a fallback and many calls in one process.`;
}
